/* An index in memory. */
#pragma once

#include "model/model.h"
#include "vectors/search/codes.h"

/* Hashes that tell whether an input is known. Zero matches nothing. */
typedef struct efv_item_keys {
    uint64_t version; /* of what the file system says about it, which is quick to ask */
    uint64_t content; /* of its bytes, which stay the same when it is moved or copied */
} efv_item_keys;

struct efv_index {
    efv_index_summary summary;
    efv_codes codes;
    efv_model *model; /* NULL for given vectors, and then so is all that follows */

    char *paths;         /* one after another, each with its NUL; an array's is empty */
    size_t *path_starts; /* one for each item, and then the size of them all */
    char *folder;        /* where relative paths start */
    uint32_t *sets;
    efv_item_keys *keys;

    json_t *asked;       /* the recipe, before the inputs had a say in it */
    uint64_t vocabulary; /* the hash of a given one, or 0 */
    uint64_t job;        /* in a checkpoint, the hash of the job that left it */
};

EFV_DEFINE_OWNED(efv_index)

/* Keeps only the items that are marked, in their order. */
void efv_index_keep(efv_index *index, const bool *kept);

/* An item as an input, without any mask or boxes. */
efv_input efv_index_input(const efv_index *index, size_t item);

/* A failure names it by `name` and `number`. */
efv_status efv_check_finite_vector(efv_context *context, const float *vector, size_t dimension,
                                   const char *name, size_t number);

/* The jobs of an index are not shared among ranks. */
static inline efv_status efv_refuse_team(efv_context *context) {
    return context->team.size == 1 ? EFV_OK
                                   : EFV_FAIL(context, EFV_ERROR_USAGE,
                                              "an index is the work of one process, not of a team");
}
