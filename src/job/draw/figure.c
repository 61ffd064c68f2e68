/* The picture of a map: a title, the image beside its overlay, and a legend. */
#include <stdio.h>
#include <string.h>

#include "head/places/novelty.h"
#include "job/classes.h"
#include "job/draw/legend.h"
#include "job/draw/picture.h"
#include "model/places.h"

enum {
    SMALLEST_SIDE = 400, /* bounds on the longer side of each copy of the image */
    LARGEST_SIDE = 1000,
    NARROWEST = 640, /* of the title and the legend */
    MARGIN = 16,
    TITLE_HEIGHT = 36
};

static efv_heat_scale evidence_scale(void) {
    return (efv_heat_scale){"evidence",
                            {-6, 0, 6},
                            {"-6, against", "0", "+6, for"},
                            {EFV_COLOUR(0x146eff), EFV_BLANK, EFV_COLOUR(0xff6a00)},
                            {1, 0, 1}};
}

static efv_heat_scale anomaly_scale(void) {
    return (efv_heat_scale){"anomaly score",
                            {0.5f, 1, 2.5f},
                            {"0.5", "1, limit", "2.5"},
                            {EFV_BLANK, EFV_COLOUR(0xffc400), EFV_COLOUR(0xe0140a)},
                            {0, 0.55f, 0.9f}};
}

static efv_heat_scale class_scale(bool calibrated) {
    const efv_colour colour = EFV_COLOUR(0xff6a00);
    if (calibrated)
        return (efv_heat_scale){"probability",
                                {0, 0.5f, 1},
                                {"0", "50%", "100%"},
                                {colour, colour, colour},
                                {0, 0.45f, 0.9f}};
    return (efv_heat_scale){
        "score", {-1, 0, 1}, {"-1", "0", "+1"}, {colour, colour, colour}, {0, 0.45f, 0.9f}};
}

typedef struct figure {
    const efv_model *model;
    const efv_input *input;
    const efv_image_map *map;
    size_t class_index; /* that is shown alone, or EFV_BEST_CLASS */
    efv_fonts *fonts;
    efv_heat_scale scale; /* without a title if all classes are shown */
    efv_class_legend legend;
    efv_canvas page, image, overlay;
} figure;

/* A model that scores places has probabilities only for whole images. */
static bool has_probabilities(const efv_model *model) {
    return efv_model_is_calibrated(model) && !efv_model_scores_places(model);
}

/* For each place, the probability or else the score of the class that is shown there. */
static efv_status rate_places(efv_context *context, const figure *f, float **values) {
    const efv_image_map *map = f->map;
    const efv_head *head = f->model->head;
    float *row;
    EFV_SCRATCH(context, *values, map->rows * map->columns);
    EFV_SCRATCH(context, row, map->depth);
    for (size_t place = 0; place < map->rows * map->columns; place++) {
        const int32_t best = map->classes[place];
        const float *scores = map->scores + place * map->depth;
        if (best != EFV_PLACE_NO_DATA && has_probabilities(f->model)) {
            efv_calibration_apply(head->calibration, head->multilabel, map->depth, scores, row);
            scores = row;
        }
        (*values)[place] = f->scale.title ? scores[f->class_index] : best < 0 ? 0 : scores[best];
    }
    return EFV_OK;
}

static efv_status paint_map(efv_context *context, const figure *f) {
    const efv_image_map *map = f->map;
    float *values = (float *)map->scores;
    if (map->kind == EFV_MAP_CLASSES)
        EFV_TRY(rate_places(context, f, &values));
    if (f->scale.title) {
        efv_paint_heat(&f->overlay, map, &f->scale, values);
        efv_outline_anomalies(&f->overlay, f->fonts, map);
        return EFV_OK;
    }
    /* A class that is no likelier than others keeps just enough colour to be known by. */
    const bool calibrated = has_probabilities(f->model);
    const float chance =
        efv_model_is_multilabel(f->model) ? 0.5f : 1 / (float)EFV_MAX(map->depth, 2);
    for (size_t place = 0; place < map->rows * map->columns; place++) {
        const float sure =
            calibrated ? (values[place] - chance) / (1 - chance) : values[place] + 0.5f;
        values[place] = efv_is_background(f->model, map->classes[place])
                            ? 0
                            : 0.15f + 0.7f * fminf(fmaxf(sure, 0), 1);
    }
    efv_paint_classes(&f->overlay, f->model, map, values);
    return efv_label_regions(context, &f->overlay, f->fonts, f->model, map, f->legend.classes,
                             f->legend.count);
}

/* The title is a name, which may be the user's, and a remark. */
static const char *word_title(const figure *f, char *remark, size_t size) {
    const efv_image_map *map = f->map;
    const char *name = efv_model_class_name(f->model, f->class_index);
    if (map->kind == EFV_MAP_ANOMALY) {
        float highest = -INFINITY;
        for (size_t place = 0; place < map->rows * map->columns; place++)
            highest = fmaxf(highest, map->scores[place]);
        snprintf(remark, size, "score %.2f, %zu anomal%s", isinf(highest) ? NAN : highest,
                 map->anomaly_count, map->anomaly_count == 1 ? "y" : "ies");
        return efv_model_class_name(f->model, map->anomaly_count ? EFV_ANOMALOUS : EFV_GOOD);
    }
    if (!isnan(map->score) && f->class_index == map->class_index) {
        const int length = snprintf(remark, size, "score %+.2f", map->score);
        if (!isnan(map->probability))
            snprintf(remark + length, size - (size_t)length, ", probability %.0f%%",
                     fmin(100 * map->probability, 99));
    } else if (name) {
        snprintf(remark, size, "%.1f%% of the area",
                 100 * map->areas[f->class_index] / fmax(map->data_area, 1));
    } else {
        snprintf(remark, size, "windows of %zu × %zu pixels", map->window_width,
                 map->window_height);
    }
    return name ?: "Classes";
}

static void draw_title(const figure *f) {
    const efv_pen large = {f->fonts, EFV_TITLE_SIZE, EFV_INK},
                  ink = {f->fonts, EFV_TEXT_SIZE, EFV_INK},
                  faint = {f->fonts, EFV_TEXT_SIZE, EFV_FAINT_INK};
    const int middle = MARGIN + EFV_TITLE_SIZE / 2, right = f->page.width - MARGIN;
    char remark[160];
    const char *name = word_title(f, remark, sizeof remark), *path = efv_image_path(f->input);
    int left = MARGIN + efv_write_text(&f->page, large, MARGIN, middle, right / 3, name) + MARGIN;
    left += efv_write_text(&f->page, ink, left, middle + 1, right - left, remark) + 2 * MARGIN;
    if (!path || right - left < 4 * EFV_TEXT_SIZE)
        return;
    const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    efv_write_text(&f->page, faint, right - efv_text_width(faint, right - left, file), middle + 1,
                   right - left, file);
}

/* Makes the page, in scratch memory of the caller's scope, and draws all but the two images. */
static efv_status lay_out(efv_context *context, figure *f) {
    const efv_image_map *map = f->map;
    const double longer = (double)EFV_MAX(map->width, map->height);
    const double scale = fmin(fmax(longer, SMALLEST_SIDE), LARGEST_SIDE) / longer;
    const int width = (int)fmax(round(scale * (double)map->width), 1),
              height = (int)fmax(round(scale * (double)map->height), 1);
    const bool stacked = width > 2 * height;
    const int across = stacked ? 0 : width + MARGIN, down = stacked ? height + MARGIN : 0;
    const int inner = EFV_MAX(across + width, NARROWEST), top = MARGIN + TITLE_HEIGHT;
    if (!f->scale.title)
        efv_plan_class_legend(f->fonts, f->model, map, inner, &f->legend);
    const int legend_top = top + down + height + MARGIN / 2,
              legend_height = f->scale.title ? EFV_SCALE_HEIGHT : f->legend.height;

    f->page = (efv_canvas){NULL, inner + 2 * MARGIN, legend_top + legend_height + MARGIN / 2,
                           inner + 2 * MARGIN};
    const size_t pixels = (size_t)f->page.width * (size_t)f->page.height;
    EFV_SCRATCH(context, f->page.pixels, pixels);
    memset(f->page.pixels, UINT8_MAX, pixels * sizeof *f->page.pixels);
    const int left = MARGIN + (inner - across - width) / 2;
    f->image = efv_canvas_part(&f->page, left, top, width, height);
    f->overlay = efv_canvas_part(&f->page, left + across, top + down, width, height);
    const efv_canvas legend = efv_canvas_part(&f->page, MARGIN, legend_top, inner, legend_height);
    draw_title(f);
    if (f->scale.title)
        efv_draw_heat_legend(&legend, f->fonts, &f->scale);
    else
        efv_draw_class_legend(&legend, f->fonts, &f->legend);
    return EFV_OK;
}

static efv_status show_images(efv_context *context, const figure *f) {
    EFV_SCOPE(context);
    const efv_image_map *map = f->map;
    efv_input unmasked = {f->input->kind, f->input->path, .array = f->input->array};
    efv_frames frames;
    EFV_TRY(efv_frames_open(context, f->model, &unmasked,
                            map->rows * map->columns * (map->depth + 2) * sizeof(float), &frames));
    if (frames.image.width != map->width || frames.image.height != map->height)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the map is of an image of another size");
    EFV_TRY(efv_show_image(context, &frames, &f->image));
    for (int y = 0; y < f->image.height; y++)
        memcpy(efv_canvas_at(&f->overlay, 0, y), efv_canvas_at(&f->image, 0, y),
               (size_t)f->image.width * sizeof(efv_colour));
    return EFV_OK;
}

efv_status efv_draw_map(efv_context *context, const efv_model *model, const efv_input *input,
                        const efv_image_map *map, size_t class_index, bool jpeg, void **bytes,
                        size_t *size) {
    EFV_TRY(efv_check_class(context, model, class_index));
    if (map->kind == EFV_MAP_CLASSES && map->depth != efv_model_class_count(model))
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the map was made by another model");
    EFV_SCOPE(context);
    EFV_OWNED(efv_fonts) fonts = NULL;
    EFV_TRY(efv_fonts_new(context, &fonts));
    const bool chosen = map->kind == EFV_MAP_CLASSES && class_index != EFV_BEST_CLASS;
    figure f = {model, input, map, chosen ? class_index : map->class_index, .fonts = fonts};
    if (map->kind != EFV_MAP_CLASSES)
        f.scale = map->kind == EFV_MAP_ANOMALY ? anomaly_scale() : evidence_scale();
    else if (chosen || !efv_is_background(model, (int32_t)f.class_index))
        f.scale = class_scale(has_probabilities(model));
    EFV_TRY(lay_out(context, &f));
    EFV_TRY(show_images(context, &f));
    EFV_TRY(paint_map(context, &f));
    EFV_TRY(efv_fonts_status(context, fonts));
    const efv_array pixels = {f.page.pixels, EFV_UINT8, 3,
                              .shape = {(size_t)f.page.height, (size_t)f.page.width, 3}};
    return (jpeg ? efv_encode_jpeg : efv_encode_png)(context, &pixels, bytes, size);
}
