/* The public calls that read an index. */

#include "job/search/index.h"
#include "vectors/search/copies.h"
#include "vectors/search/nearest.h"

static efv_status check_items(efv_context *context, const efv_index *index, size_t first,
                              size_t count) {
    if (first <= index->codes.count && count <= index->codes.count - first)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_USAGE, "the index has only %zu items", index->codes.count);
}

efv_status efv_index_vectors(efv_context *context, const efv_index *index, size_t first,
                             size_t count, float *vectors) {
    EFV_TRY(check_items(context, index, first, count));
    for (size_t i = 0; i < count; i++) {
        EFV_TRY(efv_check_cancelled(context));
        efv_codes_get(&index->codes, context->isa, first + i, vectors + i * index->codes.dimension);
    }
    return EFV_OK;
}

efv_status efv_search_vectors(efv_context *context, const efv_index *index, const float *queries,
                              size_t count, size_t top, efv_match *matches) {
    const size_t dimension = index->codes.dimension;
    for (size_t i = 0; i < count; i++)
        EFV_TRY(efv_check_finite_vector(context, queries + i * dimension, dimension, "query", i));
    return efv_find_nearest(context, &index->codes, queries, 0, count, top, matches);
}

efv_status efv_search(efv_context *context, const efv_index *index, const efv_input *queries,
                      size_t count, size_t top, efv_match *matches) {
    EFV_TRY(efv_refuse_team(context));
    if (!index->model)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the index was made from vectors, so its queries must be vectors too");
    EFV_SCOPE(context);
    float *vectors;
    EFV_SCRATCH(context, vectors, efv_product(count, index->codes.dimension));
    EFV_TRY(efv_encode(context, index->model, queries, count, vectors));
    return efv_search_vectors(context, index, vectors, count, top, matches);
}

efv_status efv_search_neighbours(efv_context *context, const efv_index *index, size_t first,
                                 size_t count, size_t top, efv_match *matches) {
    EFV_TRY(check_items(context, index, first, count));
    return efv_find_nearest(context, &index->codes, NULL, first, count, top, matches);
}

efv_status efv_search_duplicates(efv_context *context, const efv_index *index, size_t *firsts) {
    EFV_TRY(efv_refuse_team(context));
    return efv_find_copies(context, &index->codes, efv_memory_budget(context) / 4, firsts);
}
