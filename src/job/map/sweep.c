/* Goes over an image in stripes, each from top to bottom. A step describes some rows of frames, and
 * then scores the windows that their cells complete, so only a few rows of cells are kept. Stripes
 * share one column of frames. Memory and threads decide the sizes of both, but no bit of a score.
 */

#include "base/parallel.h"
#include "job/map/scores.h"
#include "model/windows/windows.h"

enum {
    USUAL_CELLS = 4,    /* along a window's side */
    USUAL_STRIPE = 32,  /* frames */
    MOST_TOGETHER = 12, /* windows in a task, which share one reading of the classifier */
    BATCH_BYTES = 8 << 20
};

/* One direction of the image. The last frame ends with it, and so may overlap the one before. */
typedef struct axis {
    size_t pixels, cells;
    size_t span;  /* the cells of a frame, and of a window */
    size_t pitch; /* the cells from one frame to the next */
    size_t frames, windows;
    size_t places; /* of the map in each cell: 2 if the windows' centres lie between cells */
} axis;

typedef struct range {
    size_t first, end;
} range;

typedef struct sweep {
    const efv_frames *frames;
    const efv_windows *windows;
    bool sums; /* some windows are no frames, and so are sums of cells */
    axis x, y;
    float *coverage, *window_scores;

    size_t stripe_frames, block_rows, step_rows; /* in frames */
    size_t together;
    float **ring; /* the statistics of `ring_rows` of a stripe's cells */
    size_t ring_rows;

    range stripe, step; /* the frames in hand, across and down */
    range across, down; /* the windows that they complete */
    efv_frame_block block;
} sweep;

static efv_status lay_axis(efv_context *context, size_t pixels, size_t window,
                           const efv_window *chosen, axis *a) {
    const size_t stride = chosen->stride;
    const double wanted = stride ? round((double)window / (double)stride) : USUAL_CELLS;
    if (wanted > EFV_MOST_WINDOW_CELLS)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the stride must be at least %zu, which is a sixteenth of the window",
                        efv_divide_up(window, EFV_MOST_WINDOW_CELLS));
    const size_t span = EFV_MIN((size_t)fmax(wanted, 1), window);
    const size_t cells = (size_t)fmax(round((double)pixels * (double)span / (double)window), 1);
    *a = (axis){pixels, cells, .span = EFV_MIN(span, cells)};
    a->pitch = chosen->exact ? 1 : a->span;
    a->frames = efv_divide_up(cells - a->span, a->pitch) + 1;
    a->windows = cells - a->span + 1;
    a->places = 2 - a->span % 2;
    return EFV_OK;
}

static size_t edge(const axis *a, size_t cell) {
    return (size_t)round((double)cell * (double)a->pixels / (double)a->cells);
}

static size_t first_cell(const axis *a, size_t frame) {
    return EFV_MIN(frame * a->pitch, a->windows - 1);
}

/* The first of a frame's cells that the frame before it does not have. */
static size_t first_own_cell(const axis *a, size_t frame) {
    return frame ? first_cell(a, frame - 1) + a->span : 0;
}

static bool is_frame(const axis *a, size_t window) {
    return window % a->pitch == 0 || window + 1 == a->windows;
}

static efv_rectangle pixels_of(const sweep *s, range across, range down) {
    const size_t left = edge(&s->x, first_cell(&s->x, across.first)),
                 top = edge(&s->y, first_cell(&s->y, down.first));
    return (efv_rectangle){left, top,
                           edge(&s->x, first_cell(&s->x, across.end - 1) + s->x.span) - left,
                           edge(&s->y, first_cell(&s->y, down.end - 1) + s->y.span) - top};
}

/* The windows that end in these frames. */
static range windows_ending(const axis *a, range frames) {
    return (range){frames.first ? first_cell(a, frames.first - 1) + 1 : 0,
                   first_cell(a, frames.end - 1) + 1};
}

static float *cell_at(const sweep *s, size_t row, size_t column) {
    return s->ring[row % s->ring_rows] +
           (column - s->stripe.first * s->x.span) * s->windows->cell_length;
}

static float *scores_of(const sweep *s, size_t row, size_t column) {
    return s->window_scores + (row * s->x.windows + column) * s->windows->depth;
}

static float valid_share(const efv_pixels *pixels, range columns, range rows) {
    size_t count = 0;
    for (size_t y = rows.first; pixels->valid && y < rows.end; y++)
        for (size_t x = columns.first; x < columns.end; x++)
            count += pixels->valid[y * pixels->valid_stride + x];
    const size_t all = (rows.end - rows.first) * (columns.end - columns.first);
    return pixels->valid ? (float)count / (float)all : 1;
}

static efv_status describe_frame(efv_context *context, size_t index, void *argument) {
    const sweep *s = argument;
    const size_t width = s->stripe.end - s->stripe.first;
    const size_t across = s->stripe.first + index % width, down = s->step.first + index / width;
    const efv_rectangle place = pixels_of(s, (range){across, across + 1}, (range){down, down + 1});
    EFV_SOURCE(frame);
    EFV_TRY(efv_open_frame(context, s->frames, &s->block, place, &frame));
    float *cells[EFV_MOST_WINDOW_CELLS * EFV_MOST_WINDOW_CELLS] = {0};

    for (size_t i = 0; i < s->y.span * s->x.span; i++) {
        const size_t row = first_cell(&s->y, down) + i / s->x.span,
                     column = first_cell(&s->x, across) + i % s->x.span;
        if (row < first_own_cell(&s->y, down) || column < first_own_cell(&s->x, across))
            continue;
        const float share = valid_share(
            &frame.image->pyramid.pixels,
            (range){edge(&s->x, column) - place.left, edge(&s->x, column + 1) - place.left},
            (range){edge(&s->y, row) - place.top, edge(&s->y, row + 1) - place.top});
        s->coverage[row * s->x.cells + column] = share;
        cells[i] = s->sums && share > 0 ? cell_at(s, row, column) : NULL;
    }
    if (valid_share(&frame.image->pyramid.pixels, (range){0, place.width},
                    (range){0, place.height}) == 0)
        return EFV_OK;
    return efv_windows_describe(context, s->windows, &frame,
                                scores_of(s, first_cell(&s->y, down), first_cell(&s->x, across)),
                                s->sums ? cells : NULL);
}

/* Tasks go down before they go across, since those that lie one above the other share most cells.
 */
static efv_status score_windows(efv_context *context, size_t index, void *argument) {
    const sweep *s = argument;
    const size_t height = s->down.end - s->down.first, row = s->down.first + index % height;
    const size_t first = s->across.first + index / height * s->together;
    const size_t count = EFV_MIN(s->together, s->across.end - first), width = count + s->x.span - 1;
    const float **cells;
    EFV_SCRATCH(context, cells, s->y.span * width);
    for (size_t y = row, i = 0; y < row + s->y.span; y++)
        for (size_t x = first; x < first + width; x++)
            cells[i++] = s->coverage[y * s->x.cells + x] > 0 ? cell_at(s, y, x) : NULL;
    float *scores[MOST_TOGETHER] = {0};
    for (size_t i = 0; i < count; i++) {
        bool filled = false;
        for (size_t cell = 0; cell < s->y.span * s->x.span && !filled; cell++)
            filled = cells[cell / s->x.span * width + i + cell % s->x.span];
        if (filled && !(is_frame(&s->y, row) && is_frame(&s->x, first + i)))
            scores[i] = scores_of(s, row, first + i);
    }
    return efv_windows_score(context, s->windows, cells, count, scores);
}

static efv_status sweep_block(efv_context *context, sweep *s, range rows) {
    EFV_SCOPE(context);
    const size_t width = s->stripe.end - s->stripe.first;
    EFV_TRY(efv_read_block(context, s->frames, pixels_of(s, s->stripe, rows), &s->block));
    for (size_t row = rows.first; row < rows.end; row = s->step.end) {
        s->step = (range){row, EFV_MIN(row + s->step_rows, rows.end)};
        s->down = windows_ending(&s->y, s->step);
        EFV_TRY(efv_parallel_for(context, (s->step.end - row) * width, describe_frame, s));
        const size_t runs = efv_divide_up(s->across.end - s->across.first, s->together);
        if (s->sums)
            EFV_TRY(
                efv_parallel_for(context, (s->down.end - s->down.first) * runs, score_windows, s));
        const size_t columns = s->across.end - s->across.first;
        efv_progress(context, "mapping", s->across.first * s->y.windows + s->down.end * columns,
                     s->x.windows * s->y.windows);
    }
    return EFV_OK;
}

static efv_status sweep_stripes(efv_context *context, sweep *s) {
    EFV_SCOPE(context);
    /* A block for each row is small enough for the context to keep for the next map. */
    EFV_SCRATCH(context, s->ring, s->ring_rows);
    for (size_t row = 0; s->sums && row < s->ring_rows; row++)
        EFV_SCRATCH(context, s->ring[row], s->stripe_frames * s->x.span * s->windows->cell_length);
    const size_t shared = s->sums && s->x.span > 1;
    for (size_t done = 0; done < s->x.frames; done = s->stripe.end) {
        const size_t first = efv_spare(done, shared);
        s->stripe = (range){first, EFV_MIN(first + s->stripe_frames, s->x.frames)};
        s->across = windows_ending(&s->x, (range){done, s->stripe.end});
        for (size_t row = 0; row < s->y.frames; row += s->block_rows)
            EFV_TRY(
                sweep_block(context, s, (range){row, EFV_MIN(row + s->block_rows, s->y.frames)}));
    }
    return EFV_OK;
}

/* Shares the memory among threads, cells and pixels, and lowers the context's threads to fit. */
static efv_status plan(efv_context *context, efv_frames *frames, sweep *s) {
    const size_t width = edge(&s->x, s->x.span) + 1, height = edge(&s->y, s->y.span) + 1;
    const size_t vector = frames->model->dimension * sizeof(float);
    s->together = EFV_MAX(EFV_MIN(BATCH_BYTES / vector, (size_t)MOST_TOGETHER), 1);
    /* A row of one frame's cells. */
    const size_t cell_row = s->sums ? s->x.span * s->windows->cell_length * sizeof(float) : 0;
    const size_t thread = efv_frame_cost(frames, width, height) + s->together * vector + cell_row;
    const size_t pixels = efv_product(efv_product(width, height), efv_block_cost(frames));
    const size_t least_rows = EFV_MIN(2 * s->y.span - 1, s->y.cells);
    const size_t column = least_rows * cell_row + pixels + 1, least = EFV_MIN(s->x.frames, 2);
    EFV_TRY(efv_frames_claim(context, frames, thread + least * column));

    size_t spare = frames->memory;
    context->threads = EFV_MIN(context->threads, 1 + spare / (thread + 2 * column));
    spare -= (context->threads - 1) * thread;
    const size_t widest = EFV_MIN(EFV_MAX(USUAL_STRIPE, 4 * context->threads), s->x.frames);
    s->stripe_frames = EFV_MIN(widest, least + (pixels ? spare / 4 * 3 : spare) / column);
    spare -= (s->stripe_frames - least) * column;

    const size_t step_bytes = s->stripe_frames * (s->y.span * cell_row + pixels) + 1;
    const size_t busy_rows = efv_divide_up(4 * (context->threads - 1) + 1, s->stripe_frames);
    s->step_rows = EFV_MIN(busy_rows, 1 + spare / 2 / step_bytes);
    spare -= (s->step_rows - 1) * step_bytes;
    s->ring_rows = EFV_MIN((s->step_rows + 1) * s->y.span - 1, s->y.cells);
    s->block_rows = pixels ? s->step_rows + EFV_MIN(spare, (size_t)EFV_LARGEST_BLOCK) /
                                                (s->stripe_frames * pixels)
                           : s->y.frames;
    return EFV_OK;
}

/* The two windows whose centres lie on either side of a place, and the weight of the second. Where
 * a place is centred on a window, they are the same. */
typedef struct flanks {
    size_t windows[2];
    float weight;
} flanks;

static flanks flank(const axis *a, size_t place) {
    const size_t cell = place / a->places, back = a->span / 2;
    return (flanks){{EFV_MIN(efv_spare(cell, back), a->windows - 1),
                     EFV_MIN(efv_spare(cell + a->places - 1, back), a->windows - 1)},
                    place % 2 ? 0.75f : 0.25f};
}

/* Whether the frame that has a cell is beyond the model's bounds, which windows do not measure. */
static bool is_far_off(const sweep *s, size_t row, size_t column) {
    const float *frame =
        scores_of(s, first_cell(&s->y, row / s->y.pitch), first_cell(&s->x, column / s->x.pitch));
    return s->sums && frame[s->windows->depth - 1] == 0;
}

/* Interpolates between the windows' centres. A mean of all the windows that cover a place would be
 * smoother, but is less often right. */
static void fill_places(const sweep *s, const efv_image_map *map, float *scores,
                        float *familiarity) {
    for (size_t place = 0; place < map->rows * map->columns; place++, scores += map->depth) {
        const size_t y = place / map->columns, x = place % map->columns;
        const bool counts = s->coverage[y / s->y.places * s->x.cells + x / s->x.places] >= 0.5f;
        const flanks down = flank(&s->y, y), across = flank(&s->x, x);
        for (size_t k = 0; k < s->windows->depth; k++) {
            float rows[2];
            for (size_t i = 0; i < 2; i++) {
                const float left = scores_of(s, down.windows[i], across.windows[0])[k],
                            right = scores_of(s, down.windows[i], across.windows[1])[k];
                rows[i] = left + across.weight * (right - left);
            }
            const float value = counts ? rows[0] + down.weight * (rows[1] - rows[0]) : NAN;
            if (k < map->depth)
                scores[k] = value;
            else if (familiarity)
                familiarity[place] = is_far_off(s, y / s->y.places, x / s->x.places) ? 0 : value;
        }
    }
}

efv_status efv_sweep_windows(efv_context *context, efv_frames *frames, const efv_window *window,
                             efv_image_map *map, float **familiarity) {
    sweep s = {.frames = frames};
    EFV_TRY(lay_axis(context, map->width, window->width, window, &s.x));
    EFV_TRY(lay_axis(context, map->height, window->height, window, &s.y));
    EFV_OWNED(efv_windows) windows = NULL;
    EFV_TRY(efv_windows_new(context, frames->model, s.y.span, s.x.span, window->scales, &windows));
    s.windows = windows;
    s.sums = s.x.windows > s.x.frames || s.y.windows > s.y.frames;
    map->rows = s.y.cells * s.y.places;
    map->columns = s.x.cells * s.x.places;
    map->depth = frames->model->head->class_count;
    const size_t places = efv_product(map->rows, map->columns),
                 cells = efv_product(s.y.cells, s.x.cells),
                 size = (s.windows->depth + 1) * sizeof(float);
    EFV_TRY(efv_frames_claim(context, frames, efv_product(places, size)));
    EFV_TRY(efv_frames_claim(context, frames, cells * size));
    EFV_TRY(plan(context, frames, &s));
    EFV_TRY(efv_frames_survey(context, frames));

    *familiarity = NULL;
    if (s.windows->depth > map->depth)
        EFV_SCRATCH(context, *familiarity, places);
    EFV_SCOPE(context);
    EFV_SCRATCH(context, s.coverage, cells);
    EFV_SCRATCH_ZEROED(context, s.window_scores, s.y.windows * s.x.windows * s.windows->depth);
    EFV_TRY(sweep_stripes(context, &s));
    float *scores;
    EFV_NEW_RAW(context, scores, places * map->depth);
    fill_places(&s, map, scores, *familiarity);
    map->scores = scores;
    return EFV_OK;
}
