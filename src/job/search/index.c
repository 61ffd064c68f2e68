#include "job/search/index.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/parallel.h"

enum { ROWS_IN_TASK = 64 * EFV_PANEL_ROWS, GIVEN_LOW_BITS = 8 };

void efv_index_free(efv_index *index) {
    if (!index)
        return;
    efv_codes_clear(&index->codes);
    efv_model_free(index->model);
    free(index->paths);
    free(index->path_starts);
    free(index->folder);
    free(index->sets);
    free(index->keys);
    json_decref(index->asked);
    free(index);
}

void efv_index_keep(efv_index *index, const bool *kept) {
    size_t count = 0, size = 0;
    for (size_t i = 0; i < index->codes.count; i++) {
        const size_t start = index->path_starts[i], length = index->path_starts[i + 1] - start;
        if (!kept[i])
            continue;
        memmove(index->paths + size, index->paths + start, length);
        index->path_starts[count] = size;
        size += length;
        index->sets[count] = index->sets[i];
        index->keys[count] = index->keys[i];
        efv_codes_copy(&index->codes, count++, &index->codes, i);
    }
    index->path_starts[count] = size;
    index->summary.count = index->codes.count = count;
}

const efv_index_summary *efv_index_summarize(const efv_index *index) { return &index->summary; }

const efv_model *efv_index_model(const efv_index *index) { return index->model; }

const char *efv_index_path(const efv_index *index, size_t item, size_t *set) {
    *set = item + 1;
    if (!index->paths || item >= index->summary.count)
        return NULL;
    const char *path = index->paths + index->path_starts[item];
    *set = index->sets[item];
    return *path ? path : NULL;
}

efv_input efv_index_input(const efv_index *index, size_t item) {
    efv_input input = {.kind = EFV_INPUT_FILE};
    input.path = efv_index_path(index, item, &input.set);
    return input;
}

typedef struct putting {
    efv_array vectors;
    efv_codes *codes;
} putting;

static efv_status put_rows(efv_context *worker, size_t task, void *argument) {
    const putting *job = argument;
    const efv_array *a = &job->vectors;
    float vector[EFV_MAX_REDUCED];
    for (size_t row = task * ROWS_IN_TASK; row < EFV_MIN((task + 1) * ROWS_IN_TASK, a->shape[0]);
         row++) {
        efv_read_floats((const char *)a->data + (ptrdiff_t)row * a->strides[0], a->type,
                        a->strides[1], a->shape[1], vector);
        EFV_TRY(efv_check_finite_vector(worker, vector, a->shape[1], "vector", row));
        efv_codes_put(job->codes, worker->isa, row, vector);
    }
    return EFV_OK;
}

efv_status efv_check_finite_vector(efv_context *context, const float *vector, size_t dimension,
                                   const char *name, size_t number) {
    bool finite = true;
    for (size_t j = 0; j < dimension; j++)
        finite &= isfinite(vector[j]) != 0;
    return finite
               ? EFV_OK
               : EFV_FAIL(context, EFV_ERROR_INPUT, "%s %zu holds NaN or infinity", name, number);
}

efv_status efv_index_from_vectors(efv_context *context, const efv_array *vectors,
                                  efv_index **index) {
    EFV_TRY(efv_array_check(context, vectors));
    const size_t count = vectors->shape[0], dimension = vectors->shape[1];
    if (vectors->rank != 2 || vectors->device || !count || !dimension ||
        dimension > EFV_MAX_REDUCED)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "the vectors must be one or more rows of 1 to %d entries, in host memory",
                        EFV_MAX_REDUCED);
    EFV_OWNED(efv_index) made = NULL;
    EFV_NEW(context, made, 1);
    made->summary = (efv_index_summary){count, .dimension = dimension};
    made->codes = efv_codes_shape(count, dimension, GIVEN_LOW_BITS);
    EFV_TRY(efv_codes_allocate(context, &made->codes));
    EFV_TRY(efv_parallel_for(context, efv_divide_up(count, ROWS_IN_TASK), put_rows,
                             &(putting){efv_array_strided(vectors), &made->codes}));
    EFV_TRY(efv_codes_complete(context, &made->codes));
    *index = EFV_TAKE(made);
    return EFV_OK;
}
