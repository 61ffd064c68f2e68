/* G_ij = x_i . x_j, as the sum over blocks b of scale_ib scale_jb (values_ib . values_jb).
 *
 * The vectors pass through in slices of a few blocks. Each rank adds its own vectors to the slice,
 * and then multiplies its share of the tiles on and below the diagonal. */
#include "vectors/gram.h"

#include <string.h>

#include "base/parallel.h"
#include "base/team.h"
#include "kernel/gpu.h"
#include "vectors/kernels.h"

enum {
    BLOCK_BYTES = EFV_BLOCK * sizeof(int16_t) + sizeof(float),
    TILE_HEIGHT = 96 * EFV_GRAM_TILE_ROWS,
    LOADED_ROWS = 128,
    MIRRORED_ROWS = 16
};

#define STAGE "comparing vectors"

typedef struct gram_job {
    const efv_subset *subset;
    efv_gram gram;
    size_t first_row;
    size_t height; /* of the slice, with padding */
    size_t first_block, blocks;
    char *slice; /* for each block, the scales and then the entries of every vector */
} gram_job;

static size_t stride_for(size_t count) { return efv_round_up(count, EFV_BLOCK_STEP); }

static size_t height_for(size_t count) { return stride_for(count + EFV_GRAM_TILE_ROWS - 1); }

static size_t cells_for(size_t count, size_t first_row) {
    return efv_product(height_for(count) - first_row, stride_for(first_row ? first_row : count));
}

size_t efv_gram_part_memory(size_t count, size_t first_row, size_t blocks) {
    return cells_for(count, first_row) * sizeof(float) + height_for(count) * blocks * BLOCK_BYTES;
}

size_t efv_gram_memory(size_t count) { return efv_gram_part_memory(count, 0, 1); }

static float *slice_scales(const gram_job *job, size_t block) {
    return (float *)(job->slice + block * job->height * BLOCK_BYTES);
}

static int16_t *slice_values(const gram_job *job, size_t block) {
    return (int16_t *)(slice_scales(job, block) + job->height);
}

static efv_status load_rows(efv_context *context, size_t index, void *argument) {
    const gram_job *job = argument;
    const efv_subset *subset = job->subset;
    const size_t end = EFV_MIN((index + 1) * LOADED_ROWS, subset->local_count);
    for (size_t i = index * LOADED_ROWS; i < end; i++) {
        efv_slice slice;
        EFV_TRY(efv_subset_slice(context, subset, i, job->first_block, job->blocks, &slice));
        for (size_t b = 0; b < job->blocks; b++) {
            const size_t length = efv_block_length(subset->layout, job->first_block + b);
            slice_scales(job, b)[subset->local[i]] = (float)(slice.scales[b] / subset->unit);
            memcpy(slice_values(job, b) + subset->local[i] * length, slice.values + b * EFV_BLOCK,
                   length * sizeof *slice.values);
        }
    }
    return EFV_OK;
}

/* Tiles lie in bands: those of a band start `depth` rows below the diagonal, or below the top of
 * a part. */
static size_t tiles_in_band(const gram_job *job, size_t depth) {
    return efv_divide_up(job->first_row ? job->first_row : job->subset->count - depth,
                         EFV_GRAM_TILE_COLUMNS);
}

static efv_status multiply_tile(efv_context *context, size_t place, void *argument) {
    const gram_job *job = argument;
    size_t tile = efv_team_item(context, place), depth = 0;
    for (; tile >= tiles_in_band(job, depth); depth += TILE_HEIGHT)
        tile -= tiles_in_band(job, depth);
    const size_t column = tile * EFV_GRAM_TILE_COLUMNS;
    const size_t row = (job->first_row ? job->first_row : column) + depth;
    const size_t rows = EFV_MIN((size_t)TILE_HEIGHT, job->subset->count - row);
    int16_t *packed;
    EFV_SCRATCH(context, packed, EFV_GRAM_TILE_COLUMNS * EFV_BLOCK);
    for (size_t b = 0; b < job->blocks; b++) {
        const efv_block_rows block = {slice_values(job, b), slice_scales(job, b),
                                      efv_block_length(job->subset->layout, job->first_block + b)};
        efv_vector_kernels_for(context->isa)
            ->gram_tile(&block, row, row + efv_round_up(rows, EFV_GRAM_TILE_ROWS), column,
                        EFV_MIN(column + EFV_GRAM_TILE_COLUMNS, job->gram.stride), packed,
                        job->gram.values + (row - job->first_row) * job->gram.stride,
                        job->gram.stride);
    }
    return EFV_OK;
}

static efv_status multiply_on_device(efv_context *context, const gram_job *job, float *gram) {
    for (size_t b = 0; b < job->blocks; b++)
        EFV_TRY(efv_gpu(context)->add_gram(
            context, slice_values(job, b), slice_scales(job, b), job->subset->count,
            efv_block_length(job->subset->layout, job->first_block + b), gram, job->gram.stride));
    return EFV_OK;
}

static efv_status mirror_rows(efv_context *context, size_t index, void *argument) {
    (void)context;
    const gram_job *job = argument;
    const size_t first = index * MIRRORED_ROWS, stride = job->gram.stride;
    float *values = job->gram.values;
    for (size_t column = first; column < job->subset->count; column++)
        for (size_t row = first; row < EFV_MIN(first + MIRRORED_ROWS, column); row++)
            values[row * stride + column] = values[column * stride + row];
    return EFV_OK;
}

efv_status efv_gram_compute_part(efv_context *context, const efv_subset *subset, efv_gram_part part,
                                 size_t memory, efv_gram *gram) {
    const size_t count = subset->count, blocks = subset->layout->blocks;
    const size_t rows = count - part.first_row, cells = cells_for(count, part.first_row);
    gram_job job = {.subset = subset,
                    .gram.stride = stride_for(part.first_row ? part.first_row : count),
                    .first_row = part.first_row,
                    .height = height_for(count)};
    EFV_SCRATCH_ZEROED(context, job.gram.values, cells);

    const size_t block_size = job.height * BLOCK_BYTES;
    const size_t spare = efv_spare(memory, efv_gram_part_memory(count, part.first_row, 1));
    const size_t step = EFV_MIN(EFV_MIN((size_t)EFV_SLICE_BLOCKS, blocks), 1 + spare / block_size);
    EFV_FREED char *slice = NULL;
    EFV_NEW(context, slice, step * block_size);
    job.slice = slice;
    size_t tiles = 0;
    for (size_t depth = 0; depth < rows; depth += TILE_HEIGHT)
        tiles += tiles_in_band(&job, depth);
    EFV_DEVICE_MEMORY(context, on_device);
    if (context->device && context->team.size == 1 && !part.first_row)
        EFV_TRY(context->module->reserve(context, cells * sizeof(float), &on_device.data));
    for (; job.first_block < blocks; job.first_block += step) {
        efv_progress(context, STAGE, part.index * blocks + job.first_block, part.count * blocks);
        job.blocks = EFV_MIN(step, blocks - job.first_block);
        if (efv_gains_erase(&subset->gains, job.first_block, job.blocks))
            continue;
        if (context->team.size > 1)
            memset(slice, 0, job.blocks * block_size);
        EFV_TRY(efv_parallel_for(context, efv_divide_up(subset->local_count, LOADED_ROWS),
                                 load_rows, &job));
        EFV_TRY(efv_team_gather(context, slice, job.blocks * block_size));
        EFV_TRY(on_device.data ? multiply_on_device(context, &job, on_device.data)
                               : efv_parallel_for(context, efv_team_share(context, tiles),
                                                  multiply_tile, &job));
    }
    const efv_array result = {on_device.data, EFV_FLOAT32, 1, {cells}, {0}, context->device};
    if (on_device.data)
        EFV_TRY(context->module->get(context, &result, NULL, job.gram.values));
    efv_progress(context, STAGE, (part.index + 1) * blocks, part.count * blocks);

    /* A few rows at a time, so that the reduction needs no second matrix. */
    for (size_t row = 0; row < rows; row += EFV_GRAM_TILE_COLUMNS)
        EFV_TRY(efv_team_gather(context, job.gram.values + row * job.gram.stride,
                                EFV_MIN((size_t)EFV_GRAM_TILE_COLUMNS, rows - row) *
                                    job.gram.stride * sizeof(float)));
    if (!part.first_row)
        EFV_TRY(efv_parallel_for(context, efv_divide_up(count, MIRRORED_ROWS), mirror_rows, &job));
    *gram = job.gram;
    return EFV_OK;
}

efv_status efv_gram_compute(efv_context *context, const efv_subset *subset, size_t memory,
                            efv_gram *gram) {
    return efv_gram_compute_part(context, subset, (efv_gram_part){.count = 1}, memory, gram);
}
