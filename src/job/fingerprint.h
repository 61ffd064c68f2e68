/* Hashes that tell whether two runs, or two ranks, have the same model and inputs. */
#pragma once

#include "model/model.h"

uint64_t efv_hash_bytes(uint64_t hash, const void *bytes, size_t size);

/* Each of these folds something into `hash`. Of a model: its recipe, and the arrays last listed. */
efv_status efv_hash_model(efv_context *context, const efv_model *model, uint64_t *hash);

/* Of an input: its paths, boxes and arrays, which must be in host memory. */
efv_status efv_hash_input(efv_context *context, const efv_input *input, uint64_t *hash);

/* Of an input's files: their sizes and modification times, and whether they can be read. */
void efv_hash_file_versions(const efv_input *input, uint64_t *hash);
