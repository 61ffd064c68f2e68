/* Groups for validation where the user gave none. */
#pragma once

#include "io/dataset/labels.h"
#include "job/learn/corpus.h"
#include "vectors/store.h"

/* Collective. `store` has the vectors of the corpus's members, and `labels` are those of all its
 * inputs. If there are near-duplicates, it says so and gives the labels groups that have no names,
 * in scratch memory of the caller's scope. */
efv_status efv_group_duplicates(efv_context *context, const efv_corpus *corpus,
                                const efv_model *model, const efv_store *store, efv_labels *labels);
