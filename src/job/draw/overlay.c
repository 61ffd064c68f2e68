#include "job/draw/overlay.h"

#include <stdio.h>

enum { TAG_HEIGHT = 22, TAG_MARGIN = 5, WIDEST_TAG = 220, SMALLEST_REGION = 24, MOST_SCORES = 12 };

/* What a colour does to a pixel of the image, at a strength from 0 to 1. */
static efv_colour tint(efv_colour pixel, efv_colour colour, float strength) {
    const float grey =
        (0.299f * pixel.rgb[0] + 0.587f * pixel.rgb[1] + 0.114f * pixel.rgb[2]) / 255;
    const float plain = 255 * (0.2f + 0.72f * grey), light = 0.9f * grey - 0.45f;
    for (size_t i = 0; i < 3; i++) { /* The image's detail darkens or lightens the colour. */
        const float own = colour.rgb[i],
                    tinted = own + light * (light < 0 ? 1.3f * own : 255 - own);
        pixel.rgb[i] = (uint8_t)(plain + strength * (tinted - plain) + 0.5f);
    }
    return pixel;
}

efv_colour efv_heat_colour(const efv_heat_scale *scale, float value, efv_colour pixel) {
    const size_t i = value > scale->ticks[1];
    const float past = (value - scale->ticks[i]) / (scale->ticks[i + 1] - scale->ticks[i]);
    const float share = past > 0 ? EFV_MIN(past, 1) : 0, *strengths = scale->strengths + i;
    /* A colour that has no strength has no say in the mix. */
    const float mix = strengths[0] == 0 ? 1 : strengths[1] == 0 ? 0 : share;
    return tint(pixel, efv_mix(scale->colours[i], scale->colours[i + 1], mix),
                strengths[0] + share * (strengths[1] - strengths[0]));
}

/* The two places between whose centres a pixel lies along one axis. */
typedef struct between {
    size_t places[2];
    float share; /* of the second */
} between;

static between locate(int pixel, int pixels, size_t places) {
    const double at = EFV_MAX((pixel + 0.5) * (double)places / pixels - 0.5, 0);
    const size_t first = (size_t)at;
    return (between){{first, EFV_MIN(first + 1, places - 1)}, (float)(at - (double)first)};
}

/* The four places around a pixel, with weights that sum to 1. */
typedef struct around {
    size_t places[4], nearest;
    float weights[4];
} around;

static around look_around(const efv_canvas *canvas, const efv_image_map *map, between down, int x) {
    const between across = locate(x, canvas->width, map->columns);
    around near = {.nearest = down.places[down.share >= 0.5f] * map->columns +
                              across.places[across.share >= 0.5f]};
    for (size_t i = 0; i < 4; i++) {
        near.places[i] = down.places[i / 2] * map->columns + across.places[i % 2];
        near.weights[i] =
            (i / 2 ? down.share : 1 - down.share) * (i % 2 ? across.share : 1 - across.share);
    }
    return near;
}

/* What has no scores fades into the paper. */
static efv_colour faded(efv_colour pixel) {
    return efv_mix(tint(pixel, pixel, 0), EFV_BLANK, 0.85f);
}

void efv_paint_heat(const efv_canvas *canvas, const efv_image_map *map, const efv_heat_scale *scale,
                    const float *values) {
    for (int y = 0; y < canvas->height; y++) {
        const between down = locate(y, canvas->height, map->rows);
        efv_colour *row = efv_canvas_at(canvas, 0, y);
        for (int x = 0; x < canvas->width; x++) {
            const around near = look_around(canvas, map, down, x);
            const float own = values[near.nearest];
            float value = 0;
            for (size_t i = 0; i < 4; i++)
                value += near.weights[i] *
                         (isnan(values[near.places[i]]) ? own : values[near.places[i]]);
            row[x] = isnan(own) ? faded(row[x]) : efv_heat_colour(scale, value, row[x]);
        }
    }
}

/* The class with the most weight around a pixel, which rounds the corners of regions. */
static int32_t vote(const efv_image_map *map, const around *near, const float *strengths,
                    float *strength) {
    int32_t winner = EFV_PLACE_NO_DATA;
    float most = 0;
    for (size_t i = 0; i < 4 && most <= 0.5f; i++) {
        const int32_t candidate = map->classes[near->places[i]];
        float weight = 0, sum = 0;
        for (size_t j = i; j < 4; j++)
            if (map->classes[near->places[j]] == candidate) {
                weight += near->weights[j];
                sum += near->weights[j] * strengths[near->places[j]];
            }
        if (weight > most) {
            winner = candidate;
            most = weight;
            *strength = sum / weight;
        }
    }
    return winner;
}

void efv_paint_classes(const efv_canvas *canvas, const efv_model *model, const efv_image_map *map,
                       const float *strengths) {
    int32_t last = EFV_PLACE_NO_CLASS;
    efv_colour colour = efv_class_colour(model, last);
    for (int y = 0; y < canvas->height; y++) {
        const between down = locate(y, canvas->height, map->rows);
        efv_colour *row = efv_canvas_at(canvas, 0, y);
        for (int x = 0; x < canvas->width; x++) {
            const around near = look_around(canvas, map, down, x);
            float strength = 0;
            const int32_t winner = vote(map, &near, strengths, &strength);
            if (winner != last)
                colour = efv_class_colour(model, last = winner);
            row[x] = winner == EFV_PLACE_NO_DATA ? faded(row[x]) : tint(row[x], colour, strength);
        }
    }
}

typedef struct tag {
    int left, top, width;
} tag;

/* Centres a tag on a point, as far as the canvas allows. */
static tag place_tag(const efv_canvas *canvas, efv_fonts *fonts, int x, int y, const char *text) {
    const efv_pen pen = {fonts, EFV_TEXT_SIZE, EFV_PAPER};
    const int width = efv_text_width(pen, WIDEST_TAG, text) + 2 * TAG_MARGIN;
    return (tag){EFV_MAX(EFV_MIN(x - width / 2, canvas->width - width), 0),
                 EFV_MAX(EFV_MIN(y - TAG_HEIGHT / 2, canvas->height - TAG_HEIGHT), 0), width};
}

/* Draws it and adds it to the list, unless it would hide one that is there. */
static void add_tag(const efv_canvas *canvas, efv_fonts *fonts, tag own, const char *text,
                    tag *tags, size_t *count) {
    for (const tag *other = tags; other < tags + *count; other++)
        if (abs(own.top - other->top) < TAG_HEIGHT && own.left < other->left + other->width &&
            other->left < own.left + own.width)
            return;
    if (own.width > canvas->width || TAG_HEIGHT > canvas->height)
        return;
    tags[(*count)++] = own;
    efv_paint(canvas, own.left, own.top, own.width, TAG_HEIGHT, EFV_INK, 0.7f);
    efv_write_text(canvas, (efv_pen){fonts, EFV_TEXT_SIZE, EFV_PAPER}, own.left + TAG_MARGIN,
                   own.top + TAG_HEIGHT / 2, WIDEST_TAG, text);
}

typedef struct square {
    size_t side;
    size_t row, column; /* of the place at its bottom right */
} square;

/* Finds the largest square of places for each class. `sides` has room for two rows. */
static void find_squares(const efv_image_map *map, size_t *sides, square *largest) {
    const size_t columns = map->columns;
    for (size_t y = 0; y < map->rows; y++) {
        size_t *row = sides + y % 2 * columns;
        const size_t *above = sides + (1 - y % 2) * columns;
        for (size_t x = 0; x < columns; x++) {
            const int32_t *own = map->classes + y * columns + x;
            row[x] = 1;
            if (x && y && *own == own[-1] && *own == *(own - columns) &&
                *own == *(own - columns - 1))
                row[x] += EFV_MIN(row[x - 1], EFV_MIN(above[x], above[x - 1]));
            if (*own >= 0 && row[x] > largest[*own].side)
                largest[*own] = (square){row[x], y, x};
        }
    }
}

efv_status efv_label_regions(efv_context *context, const efv_canvas *canvas, efv_fonts *fonts,
                             const efv_model *model, const efv_image_map *map,
                             const int32_t *classes, size_t count) {
    EFV_SCOPE(context);
    size_t *sides, drawn = 0;
    square *largest;
    tag *tags;
    EFV_SCRATCH(context, sides, 2 * map->columns);
    EFV_SCRATCH_ZEROED(context, largest, map->depth);
    EFV_SCRATCH(context, tags, count);
    find_squares(map, sides, largest);
    const double across = canvas->width / (double)map->columns,
                 down = canvas->height / (double)map->rows;
    for (const int32_t *k = classes; k < classes + count; k++) {
        if (efv_is_background(model, *k) ||
            (double)largest[*k].side * fmin(across, down) < SMALLEST_REGION)
            continue;
        const size_t row = largest[*k].row, column = largest[*k].column;
        const double back = (double)largest[*k].side / 2 - 1;
        const char *name = efv_model_class_name(model, (size_t)*k);
        const tag own = place_tag(canvas, fonts, (int)(((double)column - back) * across),
                                  (int)(((double)row - back) * down), name);
        add_tag(canvas, fonts, own, name, tags, &drawn);
    }
    return EFV_OK;
}

void efv_outline_anomalies(const efv_canvas *canvas, efv_fonts *fonts, const efv_image_map *map) {
    enum { LINE = 2 };
    const efv_colour colour = EFV_COLOUR(0xd62718);
    const double across = canvas->width / (double)map->width,
                 down = canvas->height / (double)map->height;
    tag tags[MOST_SCORES];
    size_t drawn = 0;
    for (size_t i = 0; i < map->anomaly_count; i++) {
        const efv_box box = map->anomalies[i].box;
        const int left = EFV_MAX((int)(box.left * across) - LINE, 0),
                  top = EFV_MAX((int)(box.top * down) - LINE, 0),
                  right = EFV_MIN((int)ceil(box.right * across), canvas->width - LINE),
                  bottom = EFV_MIN((int)ceil(box.bottom * down), canvas->height - LINE);
        for (size_t far = 0; far < 2; far++) {
            efv_paint(canvas, left, far ? bottom : top, right - left + LINE, LINE, colour, 1);
            efv_paint(canvas, far ? right : left, top, LINE, bottom - top, colour, 1);
        }
        if (i >= MOST_SCORES)
            continue;
        char score[48];
        snprintf(score, sizeof score, "%.2f", map->anomalies[i].score);
        const int y = top >= TAG_HEIGHT ? top - TAG_HEIGHT / 2 : bottom + LINE + TAG_HEIGHT / 2;
        add_tag(canvas, fonts, place_tag(canvas, fonts, (left + right) / 2, y, score), score, tags,
                &drawn);
    }
}
