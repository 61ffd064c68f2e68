/* Each strip is prepared once. Its rows are then written in batches that stay in cache, and each
 * batch is projected straight into its place in the result. */
#include "extractor/grid/describe.h"

#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "extractor/grid/order.h"
#include "extractor/grid/pose.h"

enum {
    BATCH_BYTES = 32 << 10,
    BATCH_MULTIPLE = 48, /* rows: whole vectors, and whole tiles of the projection */
    NEAR_PICKS = 16      /* sampled patches closer than this are written in one call */
};

typedef struct description {
    const efv_masked_image *image;
    const efv_sampling *sampling;
    const efv_method *method;
    const efv_projection *projection;
    size_t groups;                                           /* as by efv_plane_groups */
    const efv_plane *planes[EFV_MAX_LEVELS][EFV_MAX_PLANES]; /* by level and group */
    efv_patch_order order;
    efv_rows raw, shape;
    size_t batch;
    bool appends_position;
    const efv_poser *poser; /* NULL unless patches are posed */
    uint8_t *poses;
    char *rows;
    efv_patch *patches;
} description;

/* The state of one strip's task. */
typedef struct writer {
    efv_context *context;
    const description *job;
    const efv_grid *grid;
    efv_strip strip; /* with the first group's planes */
    size_t level;
    size_t first_row; /* of the strip in the grid */
    const void *shared[EFV_MAX_PLANES];
    bool apart;   /* so few patches are wanted that each is prepared by itself */
    char *staged; /* raw rows that wait for `flush`; NULL where they go straight to the result */
    char *plain;  /* a batch, on the way to being mirrored */
    char *single; /* a batch of one group, on the way to being joined */
    char *nearby; /* a batch, from which sampled rows are picked */
    float *posed; /* a batch in the standard pose */
    float *projected; /* a batch, on the way to its signs */
    bool mirror;
    size_t flushed, next; /* rows of the result */
} writer;

static void pack_signs(const float *values, size_t bytes, uint8_t *bits) {
    static const int worth[8] = {128, 64, 32, 16, 8, 4, 2, 1};
    for (size_t i = 0; i < bytes; i++, values += 8) {
        int byte = 0;
        for (size_t bit = 0; bit < 8; bit++)
            byte |= -(values[bit] > 0) & worth[bit];
        bits[i] = (uint8_t)byte;
    }
}

static efv_status flush(writer *w) {
    const description *job = w->job;
    const size_t stride = job->shape.stride, dimension = job->shape.dimension;
    char *to = job->rows + w->flushed * stride;
    efv_rows raw = job->raw;
    raw.data = w->staged;
    raw.count = w->next - w->flushed;
    const size_t first = w->flushed;
    w->flushed = w->next;
    if (!w->staged || !raw.count)
        return EFV_OK;

    if (job->poser) {
        EFV_ISA_SELECT(w->context->isa, efv_posing)
            ->pose(job->poser, &raw, w->posed,
                   job->appends_position ? (float *)to + dimension - 2 : NULL, dimension,
                   job->poses + first);
        raw.data = w->posed;
    }
    if (!job->projection) {
        for (size_t i = 0; i < raw.count; i++)
            memcpy(to + i * stride, efv_row(&raw, i), raw.stride);
    } else if (w->projected) {
        EFV_TRY(efv_project(w->context, job->projection, &raw, w->projected, 8 * stride));
        pack_signs(w->projected, raw.count * stride, (uint8_t *)to);
    } else {
        EFV_TRY(efv_project(w->context, job->projection, &raw, (float *)to, dimension));
    }
    return efv_check_cancelled(w->context);
}

static char *next_raw_row(const writer *w) {
    const size_t size = w->job->raw.stride;
    return w->staged ? w->staged + (w->next - w->flushed) * size : w->job->rows + w->next * size;
}

static efv_strip strip_of(const writer *w, size_t group) {
    efv_strip strip = w->strip;
    strip.planes = w->job->planes[w->level][group];
    return strip;
}

static void join_group(const description *job, size_t group, const char *from, size_t count,
                       char *to) {
    const size_t stride = job->raw.stride, size = job->method->side ? stride : stride / job->groups;
    for (size_t i = 0; i < count; i++, from += size, to += stride) {
        float *entries = (float *)(to + (job->method->side ? 0 : group * size));
        if (!job->method->side && !job->method->proportions) {
            memcpy(to + group * size, from, size);
            continue;
        }
        for (size_t j = 0; j < size / sizeof(float); j++)
            entries[j] = ((const float *)from)[j] / (float)job->groups +
                         (job->method->side && group ? entries[j] : 0);
    }
}

static void write_raw(const writer *w, size_t row, size_t column, size_t count, void *to) {
    const efv_method *method = w->job->method;
    void *single = w->single ? w->single : to;
    for (size_t group = 0; group < w->job->groups; group++) {
        const efv_strip strip = strip_of(w, group);
        method->write(&strip, w->shared[group], row - w->first_row, column, count,
                      w->mirror ? w->plain : single);
        if (w->mirror)
            method->mirror(strip.patch, w->plain, count, single);
        if (w->single)
            join_group(w->job, group, single, count, to);
    }
}

static efv_status prepare_groups(writer *w) {
    for (size_t group = 0; group < w->job->groups; group++) {
        const efv_strip strip = strip_of(w, group);
        EFV_TRY(w->job->method->prepare(w->context, &strip, &w->shared[group]));
    }
    return EFV_OK;
}

/* The level, spread over those beside it, or components would shrink onto single levels. The spread
 * follows the distance from the borders, which turning and mirroring keep. */
static float blurred_level(const writer *w, size_t row, size_t column) {
    const size_t inset =
        EFV_MIN(row, w->grid->y.count - 1 - row) + EFV_MIN(column, w->grid->x.count - 1 - column);
    return 0.1f * ((float)w->level + (float)((3 * inset + 3) % 8) / 4 - 0.875f);
}

/* Records where the next rows of the result came from, and moves past them. */
static efv_status advance(writer *w, size_t row, size_t column, size_t count) {
    const description *job = w->job;
    if (job->patches || job->appends_position) {
        const efv_grid *grid = w->grid;
        const double width = (double)job->image->width, height = (double)job->image->height;
        const double y = efv_axis_centre(&grid->y, row);
        const double side =
            (double)grid->x.patch * sqrt(width * height / (double)(grid->x.size * grid->y.size));
        for (size_t i = 0; i < count; i++) {
            const double x = efv_axis_centre(&grid->x, column + i);
            if (job->patches)
                job->patches[w->next + i] =
                    (efv_patch){(float)((double)job->image->left + x * width),
                                (float)((double)job->image->top + y * height), (float)side};
            if (job->appends_position) {
                float *end = (float *)(job->rows + (w->next + i + 1) * job->shape.stride);
                end[-2] = (float)(w->mirror ? 0.5 - x : x - 0.5);
                end[-1] = (float)(y - 0.5);
                if (job->sampling->level)
                    end[-3] = blurred_level(w, row, column + i);
            }
        }
    }
    w->next += count;
    return w->next - w->flushed == job->batch ? flush(w) : EFV_OK;
}

static efv_status write_run(writer *w, size_t row, efv_index_range run) {
    while (run.first < run.end) {
        const size_t count = EFV_MIN(run.end - run.first, w->job->batch - (w->next - w->flushed));
        write_raw(w, row, run.first, count, next_raw_row(w));
        EFV_TRY(advance(w, row, run.first, count));
        run.first += count;
    }
    return EFV_OK;
}

static efv_status write_apart(const writer *w, size_t row, size_t column) {
    EFV_SCOPE(w->context);
    writer lone = *w;
    lone.strip.left += column * w->grid->x.step;
    lone.strip.top += (row - w->first_row) * w->grid->y.step;
    lone.strip.columns = lone.strip.rows = 1;
    EFV_TRY(prepare_groups(&lone));
    write_raw(&lone, w->first_row, 0, 1, next_raw_row(w));
    return EFV_OK;
}

/* `number` is that of the run's first patch. */
static efv_status write_picks(writer *w, size_t row, efv_index_range run, size_t number) {
    const size_t *picks = w->job->order.picks, count = w->job->order.count;
    const size_t end = number + (run.end - run.first), size = w->job->raw.stride;
    while (w->next < count && picks[w->next] < end) {
        const size_t first = picks[w->next], column = run.first + (first - number);
        if (w->apart) {
            EFV_TRY(write_apart(w, row, column));
            EFV_TRY(advance(w, row, column, 1));
            continue;
        }
        size_t last = w->next;
        while (last + 1 < count && picks[last + 1] < EFV_MIN(end, first + NEAR_PICKS))
            last++;
        write_raw(w, row, column, picks[last] - first + 1, w->nearby);
        while (w->next <= last) {
            const size_t offset = picks[w->next] - first;
            memcpy(next_raw_row(w), w->nearby + offset * size, size);
            EFV_TRY(advance(w, row, column + offset, 1));
        }
    }
    return EFV_OK;
}

/* The next patches of a row that count and lie side by side. */
static efv_index_range next_run(const efv_grid *grid, size_t row, size_t first, size_t end) {
    if (!grid->kept)
        return (efv_index_range){first, end};
    const bool *kept = grid->kept + row * grid->x.count;
    while (first < end && !kept[first])
        first++;
    efv_index_range run = {first, first};
    while (run.end < end && kept[run.end])
        run.end++;
    return run;
}

static efv_status write_block(writer *w, const efv_patch_block *block) {
    size_t number = block->number;
    w->flushed = w->next = block->results.first;
    for (size_t row = block->rows.first; row < block->rows.end; row++)
        for (efv_index_range run = {.end = block->columns.first}; run.end < block->columns.end;) {
            run = next_run(w->grid, row, run.end, block->columns.end);
            EFV_TRY(w->job->order.picks ? write_picks(w, row, run, number)
                                        : write_run(w, row, run));
            number += run.end - run.first;
        }
    return flush(w);
}

/* Whether the pixels that `count` patches would sweep one by one are fewer than the strip's. */
static bool pays_apart(const efv_strip *strip, size_t count) {
    const size_t patch = strip->patch, step = strip->step;
    const size_t lone_side = patch + patch / 4 + 12; /* with the measured overheads */
    return count * lone_side * lone_side <
           strip->planes->width * ((strip->rows - 1) * EFV_MIN(step, patch) + patch);
}

static efv_status prepare(writer *w, size_t count) {
    const description *job = w->job;
    const size_t bytes = job->batch * job->raw.stride;
    if (job->poser) {
        EFV_SCRATCH_ZEROED(w->context, w->staged, bytes + 64); /* posing reads whole vectors */
        EFV_SCRATCH(w->context, w->posed, bytes / sizeof(float));
    } else if (job->projection || job->appends_position) {
        EFV_SCRATCH(w->context, w->staged, bytes);
    }
    if (job->projection && job->shape.type == EFV_ROWS_BITS)
        EFV_SCRATCH_ZEROED(w->context, w->projected, job->batch * 8 * job->shape.stride);
    if (job->order.views > 1)
        EFV_SCRATCH(w->context, w->plain, bytes);
    if (job->groups > 1)
        EFV_SCRATCH(w->context, w->single, bytes);
    if (job->order.picks)
        EFV_SCRATCH(w->context, w->nearby, bytes);
    w->apart = job->order.picks && job->method->local && pays_apart(&w->strip, count);
    return w->apart ? EFV_OK : prepare_groups(w);
}

static efv_status describe_strip(efv_context *context, size_t index, void *argument) {
    const description *job = argument;
    const efv_patch_order *order = &job->order;
    const efv_strip_place *place = &order->strips[index];
    const efv_grid *grid = &order->grids.level[place->level];
    writer w = {.context = context,
                .job = job,
                .grid = grid,
                .strip = {.planes = job->planes[place->level][0],
                          .patch = job->sampling->patch,
                          .step = grid->x.step,
                          .root = job->sampling->root,
                          .left = grid->x.offset,
                          .top = grid->y.offset + place->rows.first * grid->y.step,
                          .columns = grid->x.count,
                          .rows = place->rows.end - place->rows.first},
                .level = place->level,
                .first_row = place->rows.first};
    const size_t count = efv_order_strip_rows(order, index);
    if (!count)
        return EFV_OK;
    EFV_TRY(prepare(&w, count));
    for (size_t cell = 0; cell < order->cells; cell++)
        for (size_t view = 0; view < order->views; view++) {
            const efv_patch_block block = efv_order_block(order, cell, index, view);
            w.mirror = view;
            if (block.results.first < block.results.end)
                EFV_TRY(write_block(&w, &block));
        }
    return EFV_OK;
}

efv_status efv_describe(efv_context *context, efv_masked_image *image, const efv_sampling *sampling,
                        const efv_describe_request *request, efv_features *features) {
    description job = {.image = image, .sampling = sampling, .projection = request->projection};
    const efv_patch_order *order = &job.order;
    EFV_TRY(efv_lay_grids(context, image, sampling, &job.order.grids));
    EFV_TRY(efv_order_patches(context, sampling, request, &job.order));
    job.method = efv_method_of(context->isa, sampling->descriptor);
    job.raw = efv_raw_shape(sampling);
    job.shape = efv_described_shape(sampling, request);
    job.batch = efv_round_up(efv_divide_up(BATCH_BYTES, job.raw.stride), BATCH_MULTIPLE);
    job.appends_position = sampling->position && (request->projection || request->unprojected);

    job.groups = efv_plane_groups(sampling);
    for (size_t group = 0; group < job.groups; group++) {
        const efv_level *level = NULL;
        for (size_t i = 0; i < order->grids.count; i++) {
            const efv_grid *grid = &order->grids.level[i];
            EFV_TRY(efv_pyramid_level(context, &image->pyramid, level, grid->x.size, grid->y.size,
                                      i ? sampling->level_blur : 0, job.method->colour, group,
                                      &level));
            job.planes[i][group] = level->planes;
        }
    }
    EFV_SCRATCH(context, job.rows, efv_product(order->count, job.shape.stride));
    if (request->positions)
        EFV_SCRATCH(context, job.patches, order->count);
    if (efv_is_posed(sampling)) {
        EFV_SCRATCH(context, job.poses, order->count);
        EFV_TRY(EFV_ISA_SELECT(context->isa, efv_posing)
                    ->prepare(context, job.method, sampling->patch, job.groups, &job.poser));
    }
    EFV_TRY(efv_parallel_for(context, order->strip_count, describe_strip, &job));

    features->rows = job.shape;
    features->rows.data = job.rows;
    features->rows.count = order->count;
    features->patches = job.patches;
    for (size_t cell = 0; cell <= order->cells; cell++)
        features->cell_starts[cell] = efv_order_cell_start(order, cell);
    return order->cuts.posed ? efv_sort_by_pose(context, job.poses, order->cells, features)
                             : EFV_OK;
}
