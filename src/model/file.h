/* The model file: a checksummed archive of a model's arrays and a JSON header (docs/model-file.md).
 */
#pragma once

#include "io/array/archive.h"
#include "model/model.h"

efv_status efv_model_restore(efv_context *context, const efv_archive *archive, efv_model **model);

/* Fills a new model's channels from an archive, which may be of a vocabulary still being fitted. */
efv_status efv_model_restore_vocabulary(efv_context *context, const efv_archive *archive,
                                        efv_model *model);

/* Fills a channel from arrays with their plain names, such as "pca_mean" and "weights". */
efv_status efv_channel_read_arrays(efv_context *context, const efv_named_array *arrays,
                                   size_t count, efv_channel *channel);
