/* Giving a model its whitening, if the setting "reduce" asks for one. All of these are collective.
 */
#pragma once

#include "job/learn/corpus.h"
#include "vectors/store.h"

/* Encodes a sample of the members with the completed model, and learns from that. */
efv_status efv_whiten_by_corpus(efv_context *context, const efv_corpus *corpus, efv_model *model);

/* Takes the whitening of `vocabulary` if that makes the same vectors, or else learns from a sample
 * of the `count` stored ones. `vocabulary` may be NULL. */
efv_status efv_whiten_by_store(efv_context *context, const efv_model *vocabulary,
                               const efv_store *store, size_t count, efv_model *model);

/* Whether a model with this recipe can keep the whitening of `vocabulary`, which may be NULL. */
bool efv_keeps_whitening(const efv_recipe *recipe, const efv_model *vocabulary);
