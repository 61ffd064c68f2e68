/* Covers an image with frames that overlap a little, for a model that scores places by itself. A
 * place takes its scores from the frame whose centre is nearest. */
#include <string.h>

#include "base/parallel.h"
#include "job/map/scores.h"
#include "model/places.h"

enum { ANOMALY_BYTES = 16 /* for each place, to find the boxes */ };

/* One direction of the image, over which the frames are spread evenly. */
typedef struct axis {
    size_t pixels, frame_pixels, frames;
    size_t places, frame_places;
} axis;

typedef struct stitching {
    efv_frames *frames;
    efv_image_map *map;
    axis x, y;
    efv_rectangle in_hand; /* in frames */
    efv_frame_block block;
} stitching;

static axis lay_axis(size_t pixels, size_t window, size_t stride) {
    const size_t size = EFV_MIN(window, pixels);
    stride = EFV_MIN(stride ?: size - size / 8, size);
    return (axis){pixels, size, .frames = efv_divide_up(pixels - size, stride) + 1};
}

static size_t frame_start(const axis *a, size_t frame) {
    return a->frames > 1 ? frame * (a->pixels - a->frame_pixels) / (a->frames - 1) : 0;
}

/* The first place that is nearer to this frame than to the one before. */
static size_t first_place(const axis *a, size_t frame) {
    if (!frame || frame == a->frames)
        return frame ? a->places : 0;
    const size_t twice = frame_start(a, frame - 1) + frame_start(a, frame) + a->frame_pixels;
    return (size_t)round((double)twice / 2 * (double)a->places / (double)a->pixels);
}

/* The frame's own place under the centre of one of the map's. */
static size_t place_in_frame(const axis *a, size_t frame, size_t place) {
    const double pixel = ((double)place + 0.5) * (double)a->pixels / (double)a->places -
                         (double)frame_start(a, frame);
    const double own = pixel * (double)a->frame_places / (double)a->frame_pixels;
    return EFV_MIN((size_t)fmax(own, 0), a->frame_places - 1);
}

static efv_rectangle pixels_of(const stitching *s, efv_rectangle frames) {
    const size_t left = frame_start(&s->x, frames.left), top = frame_start(&s->y, frames.top);
    return (efv_rectangle){
        left, top, frame_start(&s->x, frames.left + frames.width - 1) + s->x.frame_pixels - left,
        frame_start(&s->y, frames.top + frames.height - 1) + s->y.frame_pixels - top};
}

static efv_status score_frame(efv_context *context, size_t index, void *argument) {
    const stitching *s = argument;
    const efv_image_map *map = s->map;
    const size_t across = s->in_hand.left + index % s->in_hand.width,
                 down = s->in_hand.top + index / s->in_hand.width;
    efv_place_scores own;
    EFV_SOURCE(frame);
    EFV_TRY(efv_open_frame(context, s->frames, &s->block,
                           pixels_of(s, (efv_rectangle){across, down, 1, 1}), &frame));
    EFV_TRY(efv_score_places(context, s->frames->model, &frame, &own));
    for (size_t y = first_place(&s->y, down); y < first_place(&s->y, down + 1); y++)
        for (size_t x = first_place(&s->x, across); x < first_place(&s->x, across + 1); x++) {
            const size_t place =
                place_in_frame(&s->y, down, y) * own.columns + place_in_frame(&s->x, across, x);
            memcpy((float *)map->scores + (y * map->columns + x) * map->depth,
                   own.scores + place * own.depth, own.depth * sizeof *own.scores);
        }
    return EFV_OK;
}

/* Shares the memory among threads and pixels. Gives the frames across and down a block. */
static efv_status plan(efv_context *context, const stitching *s, size_t *across, size_t *down) {
    efv_frames *frames = s->frames;
    const size_t thread = efv_frame_cost(frames, s->x.frame_pixels, s->y.frame_pixels);
    const size_t pixels =
        efv_product(s->x.frame_pixels * s->y.frame_pixels, efv_block_cost(frames));
    EFV_TRY(efv_frames_claim(context, frames, thread + pixels));
    context->threads = EFV_MIN(context->threads, 1 + frames->memory / (thread + 2 * pixels));
    const size_t spare = frames->memory - (context->threads - 1) * thread;
    const size_t count = pixels ? 1 + EFV_MIN(spare, (size_t)EFV_LARGEST_BLOCK) / pixels : SIZE_MAX;
    *across = EFV_MIN(count, s->x.frames);
    *down = EFV_MIN(EFV_MIN(count / *across, s->y.frames), efv_divide_up(1024, *across));
    return EFV_OK;
}

efv_status efv_stitch_frames(efv_context *context, efv_frames *frames, const efv_window *window,
                             efv_image_map *map) {
    const efv_model *model = frames->model;
    stitching s = {frames, map, lay_axis(map->width, window->width, window->stride),
                   .y = lay_axis(map->height, window->height, window->stride)};
    s.x.frame_places = model->field.columns;
    s.y.frame_places = model->field.rows;
    for (size_t i = 0; i < 2; i++) {
        axis *a = i ? &s.y : &s.x;
        a->places =
            (size_t)round((double)a->pixels * (double)a->frame_places / (double)a->frame_pixels);
    }
    map->rows = s.y.places;
    map->columns = s.x.places;
    map->depth = model->head->place_depth;
    const size_t places = efv_product(map->rows, map->columns);
    size_t across, down;
    float *scores;
    EFV_TRY(efv_frames_claim(context, frames,
                             efv_product(places, map->depth * sizeof *scores + ANOMALY_BYTES)));
    EFV_TRY(plan(context, &s, &across, &down));
    EFV_TRY(efv_frames_survey(context, frames));
    EFV_NEW_RAW(context, scores, places * map->depth);
    map->scores = scores;
    for (size_t top = 0; top < s.y.frames; top += down)
        for (size_t left = 0; left < s.x.frames; left += across) {
            EFV_SCOPE(context);
            efv_progress(context, "mapping", top, s.y.frames);
            s.in_hand = (efv_rectangle){left, top, EFV_MIN(across, s.x.frames - left),
                                        EFV_MIN(down, s.y.frames - top)};
            EFV_TRY(efv_read_block(context, frames, pixels_of(&s, s.in_hand), &s.block));
            EFV_TRY(efv_parallel_for(context, s.in_hand.width * s.in_hand.height, score_frame, &s));
        }
    return EFV_OK;
}

efv_status efv_score_one_frame(efv_context *context, const efv_model *model, const efv_input *input,
                               efv_image_map *map, float **image_scores) {
    efv_place_scores own;
    float *scores;
    EFV_SOURCE(source);
    EFV_TRY(efv_model_open_input(context, model, input, 0, &source));
    EFV_TRY(efv_source_remark(context, &source, model->feeds));
    EFV_TRY(efv_score_places(context, model, &source, &own));
    map->width = map->window_width = source.width;
    map->height = map->window_height = source.height;
    map->rows = own.rows;
    map->columns = own.columns;
    map->depth = own.depth;
    const size_t count = own.rows * own.columns * own.depth;
    EFV_NEW_RAW(context, scores, count);
    map->scores = memcpy(scores, own.scores, count * sizeof *scores);
    *image_scores = own.image_scores;
    return EFV_OK;
}
