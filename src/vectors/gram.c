/* The vectors pass through in slices of a few blocks: each rank adds its own vectors to the slice,
 * and then multiplies its share of the tiles on and below the diagonal. */
#include "vectors/gram.h"

#include <string.h>

#include "base/parallel.h"
#include "base/team.h"
#include "kernel/gpu.h"
#include "vectors/kernels.h"

enum {
    SLICE_BLOCKS = 4,
    BLOCK_BYTES = EFV_BLOCK * sizeof(int16_t) + sizeof(float),
    TILE_HEIGHT = 96 * EFV_GRAM_TILE_ROWS,
    LOADED_ROWS = 128,
    MIRRORED_ROWS = 16
};

typedef struct tile {
    size_t first_row, end_row, first_column, end_column;
} tile;

typedef struct gram_job {
    const efv_subset *subset;
    efv_gram gram;
    size_t height; /* of the matrix and the slice, with padding */
    tile *tiles;
    size_t first_block, blocks;
    char *slice; /* for each block, the scales and then the entries of every vector */
} gram_job;

static size_t stride_for(size_t count) { return efv_round_up(count, EFV_BLOCK_STEP); }

static size_t height_for(size_t count) { return stride_for(count + EFV_GRAM_TILE_ROWS - 1); }

size_t efv_gram_memory(size_t count) {
    return efv_product(height_for(count), stride_for(count) * sizeof(float) + BLOCK_BYTES);
}

static float *slice_scales(const gram_job *job, size_t block) {
    return (float *)(job->slice + block * job->height * BLOCK_BYTES);
}

static int16_t *slice_values(const gram_job *job, size_t block) {
    return (int16_t *)(slice_scales(job, block) + job->height);
}

static efv_status load_rows(efv_context *context, size_t index, void *argument) {
    const gram_job *job = argument;
    const efv_subset *subset = job->subset;
    const size_t end = EFV_MIN((index + 1) * LOADED_ROWS, subset->own_count);
    for (size_t i = index * LOADED_ROWS; i < end; i++) {
        float scale_buffer[SLICE_BLOCKS];
        int16_t value_buffer[SLICE_BLOCKS * EFV_BLOCK];
        const float *scales;
        const int16_t *values;
        EFV_TRY(efv_store_read_blocks(context, subset->store, subset->rows[i], job->first_block,
                                      job->blocks, scale_buffer, value_buffer, &scales, &values));
        for (size_t b = 0; b < job->blocks; b++) {
            const size_t length = efv_block_length(subset->layout, job->first_block + b);
            slice_scales(job, b)[subset->own[i]] = (float)(scales[b] / subset->unit);
            memcpy(slice_values(job, b) + subset->own[i] * length, values + b * EFV_BLOCK,
                   length * sizeof *values);
        }
    }
    return EFV_OK;
}

static efv_status multiply_tile(efv_context *context, size_t index, void *argument) {
    const gram_job *job = argument;
    const tile *t = &job->tiles[index];
    int16_t *packed;
    EFV_SCRATCH(context, packed, EFV_GRAM_TILE_COLUMNS * EFV_BLOCK);
    for (size_t b = 0; b < job->blocks; b++) {
        const efv_block_rows block = {slice_values(job, b), slice_scales(job, b),
                                      efv_block_length(job->subset->layout, job->first_block + b)};
        efv_svm_kernels_for(context->isa)
            ->gram_tile(&block, t->first_row, t->end_row, t->first_column, t->end_column, packed,
                        job->gram.values, job->gram.stride);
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

/* Each tile goes to the rank with the least work so far. */
static efv_status list_own_tiles(efv_context *context, gram_job *job, size_t *own_count) {
    const size_t count = job->subset->count, ranks = context->team.size;
    size_t *work;
    EFV_SCRATCH_ZEROED(context, work, ranks);
    EFV_SCRATCH(context, job->tiles,
                efv_divide_up(count, EFV_GRAM_TILE_COLUMNS) * efv_divide_up(count, TILE_HEIGHT));
    *own_count = 0;
    for (size_t column = 0; column < count; column += EFV_GRAM_TILE_COLUMNS)
        for (size_t row = column; row < count; row += TILE_HEIGHT) {
            const size_t rows =
                efv_round_up(EFV_MIN((size_t)TILE_HEIGHT, count - row), EFV_GRAM_TILE_ROWS);
            size_t idlest = 0;
            for (size_t rank = 1; rank < ranks; rank++)
                idlest = work[rank] < work[idlest] ? rank : idlest;
            work[idlest] += rows;
            if (idlest == context->team.rank)
                job->tiles[(*own_count)++] =
                    (tile){row, row + rows, column,
                           EFV_MIN(column + EFV_GRAM_TILE_COLUMNS, job->gram.stride)};
        }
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

efv_status efv_gram_compute(efv_context *context, const efv_subset *subset, size_t memory,
                            efv_gram *gram) {
    const size_t count = subset->count, blocks = subset->layout->blocks;
    gram_job job = {
        .subset = subset, .gram.stride = stride_for(count), .height = height_for(count)};
    const size_t cells = job.height * job.gram.stride;
    EFV_SCRATCH(context, job.gram.values, cells);
    memset(job.gram.values, 0, cells * sizeof(float));

    EFV_SCOPE(context);
    const size_t block_size = job.height * BLOCK_BYTES;
    const size_t spare = memory - EFV_MIN(memory, efv_gram_memory(count));
    const size_t step = EFV_MIN(EFV_MIN((size_t)SLICE_BLOCKS, blocks), 1 + spare / block_size);
    EFV_FREED char *slice = NULL;
    EFV_NEW(context, slice, step * block_size);
    job.slice = slice;
    size_t tile_count;
    EFV_TRY(list_own_tiles(context, &job, &tile_count));
    EFV_DEVICE_MEMORY(context, on_device);
    if (context->device && context->team.size == 1)
        EFV_TRY(context->module->reserve(context, cells * sizeof(float), &on_device.data));
    for (; job.first_block < blocks; job.first_block += step) {
        efv_progress(context, "comparing vectors", job.first_block, blocks);
        job.blocks = EFV_MIN(step, blocks - job.first_block);
        if (context->team.size > 1)
            memset(slice, 0, job.blocks * block_size);
        EFV_TRY(efv_parallel_for(context, efv_divide_up(subset->own_count, LOADED_ROWS), load_rows,
                                 &job));
        EFV_TRY(efv_team_gather(context, slice, job.blocks * block_size));
        EFV_TRY(on_device.data ? multiply_on_device(context, &job, on_device.data)
                               : efv_parallel_for(context, tile_count, multiply_tile, &job));
    }
    const efv_array result = {on_device.data, EFV_FLOAT32, 1, {cells}, {0}, context->device};
    if (on_device.data)
        EFV_TRY(context->module->get(context, &result, NULL, job.gram.values));
    efv_progress(context, "comparing vectors", blocks, blocks);

    /* In bands, so that the reduction needs no second matrix. */
    for (size_t row = 0; row < count; row += EFV_GRAM_TILE_COLUMNS)
        EFV_TRY(efv_team_gather(context, job.gram.values + row * job.gram.stride,
                                EFV_MIN((size_t)EFV_GRAM_TILE_COLUMNS, count - row) *
                                    job.gram.stride * sizeof(float)));
    EFV_TRY(efv_parallel_for(context, efv_divide_up(count, MIRRORED_ROWS), mirror_rows, &job));
    *gram = job.gram;
    return EFV_OK;
}
