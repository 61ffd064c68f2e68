/* Resizing is separable, by Keys' cubic (a = -1/2), widened in a reduction so that nothing aliases,
 * or by a Gaussian. It works on bands of rows, so that no full-size copy of the pixels is made. */
#include "extractor/image/pyramid.h"

#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "extractor/image/fill.h"
#include "extractor/image/resample.h"

enum {
    TASK_PIXELS = 1 << 17, /* fewer do not pay for a thread */
    FILL_CELLS = 1 << 20
};

typedef struct resizing {
    const efv_resampler *kernels;
    const efv_pixels *pixels;
    const efv_level *level;
    size_t source_width, stride, task_rows;
    bool same_size;
    efv_taps across, down;
    efv_fill fill;    /* for pixels that are not valid; with no values if they stay as they are */
    size_t fill_cell; /* pixels along the side of its cells */
} resizing;

typedef struct buffers {
    float *samples;          /* for `convert` */
    float *converted, *band; /* EFV_BAND rows for each plane */
    float *columns;          /* for `stretch` */
} buffers;

static double cubic(double x) {
    x = fabs(x);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

static efv_status make_taps(efv_context *context, size_t inputs, size_t outputs, double blur,
                            efv_taps *taps) {
    const double ratio = (double)inputs / (double)outputs, widening = fmax(ratio, 1);
    const double narrowing = 1 / (blur > 0 ? blur : widening),
                 reach = blur > 0 ? 4 * blur : 2 * widening;
    const size_t count = taps->count = EFV_MIN(inputs, (size_t)ceil(2 * reach));
    const size_t padded = efv_round_up(outputs, EFV_TAP_STRIDE);
    double *exact;
    EFV_SCRATCH(context, taps->first, padded);
    EFV_SCRATCH(context, taps->weights, padded * count);
    EFV_SCRATCH(context, exact, count);
    for (size_t i = 0; i < padded; i++) {
        const double centre = ((double)EFV_MIN(i, outputs - 1) + 0.5) * ratio - 0.5;
        const size_t first = efv_clamp_index((ptrdiff_t)(centre - reach + 1), inputs - count + 1);
        taps->first[i] = (uint32_t)first;
        double total = 0;
        for (size_t t = 0; t < count; t++) {
            const double x = ((double)(ptrdiff_t)(first + t) - centre) * narrowing;
            total += exact[t] = blur > 0 ? exp(-x * x / 2) : cubic(x);
        }
        const double scale = 1 / total;
        for (size_t t = 0; t < count; t++)
            efv_tap_weights(taps, i)[t * EFV_TAP_STRIDE] = (float)(exact[t] * scale);
    }
    return EFV_OK;
}

/* Adds what the source rows from `first` to `end`, found at `rows`, give to a band. */
static void blend_band(const resizing *job, const float *rows, size_t first, size_t end, size_t y,
                       size_t count, float *band) {
    const efv_taps *down = &job->down;
    for (size_t i = 0; i < count; i++) {
        const size_t start = down->first[y + i];
        const size_t from = EFV_MAX(start, first), to = EFV_MIN(start + down->count, end);
        if (from < to)
            job->kernels->blend(rows + (from - first) * job->stride, job->stride,
                                efv_tap_weights(down, y + i) + (from - start) * EFV_TAP_STRIDE,
                                to - from, job->source_width, from > start, band + i * job->stride);
    }
}

static void convert_row(const resizing *job, size_t y, float *work, float *const *to) {
    const efv_plane_choice planes = {job->level->first_plane, job->level->plane_count};
    const float large = EFV_INTENSITY_UNIT * 0x1p23f; /* adding it rounds to that unit */
    job->kernels->convert(job->pixels, y, work, job->stride, planes, to);
    for (size_t x = 0; job->fill.values && x < job->source_width; x++)
        for (size_t p = 0; p < planes.count && !efv_pixel_is_valid(job->pixels, y, x); p++)
            to[p][x] =
                (efv_fill_cell(&job->fill, y / job->fill_cell, x / job->fill_cell)[p] + large) -
                large;
}

static efv_status make_fill(efv_context *context, resizing *job) {
    const size_t height = job->pixels->array.shape[0], width = job->source_width,
                 planes = job->level->plane_count == 1 ? 1 : 3;
    const size_t cell = job->fill_cell = (size_t)ceil(sqrt((double)(width * height) / FILL_CELLS));
    efv_fill fill;
    float *work;
    EFV_TRY(efv_fill_new(context, efv_divide_up(width, cell), efv_divide_up(height, cell), planes,
                         &fill));
    EFV_SCRATCH_ZEROED(context, work, 11 * job->stride);
    float *const rows[] = {work + 8 * job->stride, work + 9 * job->stride, work + 10 * job->stride};
    for (size_t y = 0; y < height; y++) {
        EFV_TRY(efv_check_cancelled(context));
        convert_row(job, y, work, rows);
        for (size_t x = 0; x < width; x++)
            for (size_t p = 0; p <= planes && efv_pixel_is_valid(job->pixels, y, x); p++)
                efv_fill_cell(&fill, y / cell, x / cell)[p] += p < planes ? rows[p][x] : 1;
    }
    job->fill = fill;
    return efv_fill_spread(context, &fill);
}

static efv_status blend_pixels(efv_context *context, const resizing *job, const buffers *work,
                               size_t y, size_t count) {
    const size_t planes = EFV_MIN(job->level->plane_count, (size_t)3),
                 size = EFV_BAND * job->stride;
    const size_t last = job->down.first[y + count - 1] + job->down.count;
    for (size_t first = job->down.first[y]; first < last; first += EFV_BAND) {
        EFV_TRY(efv_check_cancelled(context));
        const size_t end = EFV_MIN(first + EFV_BAND, last);
        for (size_t row = first; row < end; row++) {
            float *to[3];
            for (size_t p = 0; p < planes; p++)
                to[p] = work->converted + p * size + (row - first) * job->stride;
            convert_row(job, row, work->samples, to);
        }
        for (size_t p = 0; p < planes; p++)
            blend_band(job, work->converted + p * size, first, end, y, count,
                       work->band + p * size);
    }
    return EFV_OK;
}

static efv_status resize_band(efv_context *context, const resizing *job, const buffers *work,
                              size_t y, size_t count) {
    const efv_level *level = job->level;
    if (!level->parent)
        EFV_TRY(blend_pixels(context, job, work, y, count));
    for (size_t p = 0; p < level->plane_count; p++) {
        float *band = work->band + (level->parent ? 0 : p * EFV_BAND * job->stride);
        if (level->parent)
            blend_band(job, level->parent->planes[p].pixels, 0, SIZE_MAX, y, count, band);
        job->kernels->stretch(band, job->stride, job->source_width, count, &job->across,
                              work->columns, &level->planes[p], y);
    }
    return EFV_OK;
}

static void fill_margins(const efv_level *level, size_t y) {
    for (size_t p = 0; p < level->plane_count; p++) {
        float *left = efv_plane_row(&level->planes[p], (ptrdiff_t)y);
        float *right = left + level->planes[p].width;
        const float first = left[0], last = right[-1];
        for (ptrdiff_t i = 0; i < EFV_MARGIN; i++)
            left[i - EFV_MARGIN] = first;
        for (ptrdiff_t i = 0; i < EFV_MARGIN; i++)
            right[i] = last;
    }
}

static efv_status make_rows(efv_context *context, size_t index, void *argument) {
    const resizing *job = argument;
    const efv_level *level = job->level;
    const size_t first = index * job->task_rows, size = EFV_BAND * job->stride;
    const size_t end = EFV_MIN(first + job->task_rows, level->planes[0].height);

    /* Kernels work on whole vectors, and stale bytes in their idle lanes could be slow subnormals.
     */
    buffers work = {0};
    if (!level->parent)
        EFV_SCRATCH_ZEROED(context, work.samples, 8 * job->stride);
    if (!job->same_size) {
        EFV_SCRATCH(context, work.converted, level->parent ? 0 : level->plane_count * size);
        EFV_SCRATCH_ZEROED(context, work.band, level->parent ? size : level->plane_count * size);
        EFV_SCRATCH(context, work.columns, size);
    }
    for (size_t y = first; y < end; y++) {
        if (job->same_size) {
            float *to[3];
            for (size_t p = 0; p < 3; p++)
                to[p] = efv_plane_row(&level->planes[p], (ptrdiff_t)y);
            convert_row(job, y, work.samples, to);
        } else if (y % EFV_BAND == 0) {
            EFV_TRY(resize_band(context, job, &work, y, EFV_MIN(EFV_BAND, end - y)));
        }
        fill_margins(level, y);
    }
    return EFV_OK;
}

static efv_status make_level(efv_context *context, const efv_pixels *pixels,
                             const efv_level *level) {
    EFV_SCOPE(context);
    const efv_plane *to = level->planes, *from = level->parent ? level->parent->planes : NULL;
    const size_t width = from ? from->width : pixels->array.shape[1];
    const size_t height = from ? from->height : pixels->array.shape[0];
    const size_t work = level->plane_count * EFV_MAX(width * height, to->width * to->height);
    const size_t tasks = efv_divide_up(work, TASK_PIXELS);
    resizing job = {.kernels = EFV_ISA_SELECT(context->isa, efv_resampler),
                    .pixels = pixels,
                    .level = level,
                    .source_width = width,
                    .stride = efv_plane_stride(width),
                    .task_rows = efv_round_up(efv_divide_up(to->height, tasks), EFV_BAND),
                    .same_size = !from && width == to->width && height == to->height};
    if (!from && pixels->filled)
        EFV_TRY(make_fill(context, &job));
    if (!job.same_size) {
        EFV_TRY(make_taps(context, width, to->width, level->blur, &job.across));
        EFV_TRY(make_taps(context, height, to->height, level->blur, &job.down));
    }
    return efv_parallel_for(context, efv_divide_up(to->height, job.task_rows), make_rows, &job);
}

efv_status efv_pyramid_level(efv_context *context, efv_pyramid *pyramid, const efv_level *parent,
                             size_t width, size_t height, double blur, bool colour, size_t group,
                             const efv_level **level) {
    const size_t planes = colour && pyramid->pixels.bands > 1 ? 3 : 1, first = group * planes;
    const size_t stride = efv_plane_stride(width);
    for (const efv_level *known = pyramid->levels; known; known = known->next)
        if (known->parent == parent && known->blur == blur && known->plane_count == planes &&
            known->first_plane == first && known->planes[0].width == width &&
            known->planes[0].height == height) {
            *level = known;
            return EFV_OK;
        }

    efv_level *made;
    float *memory;
    EFV_SCRATCH(context, made, 1);
    EFV_SCRATCH(context, memory, planes * height * stride);
    *made = (efv_level){.first_plane = first,
                        .plane_count = planes,
                        .blur = blur,
                        .parent = parent,
                        .next = pyramid->levels};
    for (size_t p = 0; p < 3; p++)
        made->planes[p] =
            (efv_plane){memory + p % planes * height * stride + EFV_MARGIN, width, height, stride};
    EFV_TRY(make_level(context, &pyramid->pixels, made));
    *level = pyramid->levels = made;
    return EFV_OK;
}
