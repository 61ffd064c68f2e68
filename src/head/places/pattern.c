#include "head/places/pattern.h"

#include <math.h>

#include "base/parallel.h"

static efv_status keep_pattern(efv_context *context, const efv_field_layer *layer,
                               const float *field, float *pattern) {
    const size_t cells = efv_layer_cells(layer), depth = layer->depth;
    float *sums, *squares, count = 0, length = 0;
    EFV_SCRATCH_ZEROED(context, sums, depth);
    EFV_SCRATCH_ZEROED(context, squares, depth);
    for (size_t cell = 0; cell < cells; cell++) {
        count += (float)efv_cell_counts(layer, field, cell);
        for (size_t d = 0; d < depth; d++)
            sums[d] += efv_cell_row(layer, field, cell)[d];
    }
    pattern += layer->offset;
    for (size_t cell = 0; cell < cells; cell++)
        for (size_t d = 0; d < depth && efv_cell_counts(layer, field, cell); d++) {
            const float rest = efv_cell_row(layer, field, cell)[d] - sums[d] / count;
            pattern[cell * depth + d] = rest;
            squares[d] += rest * rest;
        }
    for (size_t d = 0; d < depth; d++)
        length += squares[d];
    const float factor = length > 0 ? 1 / sqrtf(length) : 0;
    for (size_t i = 0; i < cells * depth; i++)
        pattern[i] *= factor;
    return EFV_OK;
}

typedef struct copying {
    const efv_field_shape *shape;
    const efv_store *fields;
    efv_store *patterns;
} copying;

static efv_status store_pattern(efv_context *worker, size_t row, void *argument) {
    const copying *job = argument;
    float *field, *pattern;
    EFV_SCRATCH(worker, field, job->shape->length);
    EFV_SCRATCH_ZEROED(worker, pattern, job->shape->length);
    EFV_TRY(efv_store_get(worker, job->fields, row, field));
    for (size_t i = 0; i < job->shape->layer_count; i++)
        EFV_TRY(keep_pattern(worker, &job->shape->layers[i], field, pattern));
    return efv_store_put(worker, job->patterns, row, pattern);
}

efv_status efv_store_patterns(efv_context *context, const efv_field_shape *shape,
                              const efv_store *fields, size_t count, size_t memory,
                              efv_store **patterns) {
    EFV_TRY(efv_store_new(context, shape->length, count, memory, patterns));
    return efv_parallel_for(context, count, store_pattern, &(copying){shape, fields, *patterns});
}
