#include "job/draw/legend.h"

#include <stdio.h>

enum { SWATCH = 16, GAP = 8, BAR_WIDTH = 320, WIDEST_NAME = 240, NUMBERS = 128, GUTTER = 28 };

void efv_draw_heat_legend(const efv_canvas *canvas, efv_fonts *fonts, const efv_heat_scale *scale) {
    const efv_pen pen = {fonts, EFV_TEXT_SIZE, EFV_FAINT_INK};
    const int left = canvas->width - BAR_WIDTH, middle = EFV_LINE_HEIGHT / 2;
    const float least = scale->ticks[0], span = scale->ticks[EFV_TICKS - 1] - least;
    for (int x = 0; x < BAR_WIDTH; x++) {
        const float value = least + span * (float)x / (BAR_WIDTH - 1);
        efv_paint(canvas, left + x, middle - SWATCH / 2, 1, SWATCH,
                  efv_heat_colour(scale, value, EFV_COLOUR(0xa0a0a0)), 1);
    }
    for (size_t i = 0; i < EFV_TICKS; i++) {
        const int x = left + (int)((scale->ticks[i] - least) / span * (BAR_WIDTH - 1));
        const int width = efv_text_width(pen, BAR_WIDTH, scale->labels[i]);
        efv_paint(canvas, x, middle + SWATCH / 2, 1, 4, EFV_FAINT_INK, 1);
        efv_write_text(canvas, pen, x - width * (int)i / (EFV_TICKS - 1),
                       middle + EFV_LINE_HEIGHT - 2, BAR_WIDTH, scale->labels[i]);
    }
    const int room = left - 2 * GAP;
    efv_write_text(canvas, pen, room - efv_text_width(pen, room, scale->title), middle, room,
                   scale->title);
}

static double area_of(const efv_class_legend *legend, int32_t k) {
    return legend->map->areas[k < 0 ? legend->map->depth : (size_t)k];
}

static const char *name_of(const efv_class_legend *legend, int32_t k) {
    return k < 0 ? "no class" : efv_model_class_name(legend->model, (size_t)k);
}

static void list_classes(efv_class_legend *legend) {
    for (int32_t k = EFV_PLACE_NO_CLASS; k < (int32_t)legend->map->depth; k++) {
        if (area_of(legend, k) == 0)
            continue;
        size_t place = legend->count;
        if (legend->count < EFV_MOST_ENTRIES)
            legend->count++;
        else
            legend->left_out++;
        for (; place && area_of(legend, legend->classes[place - 1]) < area_of(legend, k); place--)
            if (place < EFV_MOST_ENTRIES)
                legend->classes[place] = legend->classes[place - 1];
        if (place < EFV_MOST_ENTRIES)
            legend->classes[place] = k;
    }
}

/* Over the places that have the class. */
static float mean_score(const efv_class_legend *legend, int32_t k) {
    const efv_image_map *map = legend->map;
    const bool multilabel = efv_model_is_multilabel(legend->model);
    double sum = 0, count = 0;
    for (size_t place = 0; k >= 0 && place < map->rows * map->columns; place++) {
        const float *score = map->scores + place * map->depth + k;
        if (map->classes[place] == k || (multilabel && map->classes[place] >= 0 && *score > 0)) {
            sum += *score;
            count++;
        }
    }
    return count > 0 ? (float)(sum / count) : NAN;
}

void efv_plan_class_legend(efv_fonts *fonts, const efv_model *model, const efv_image_map *map,
                           int width, efv_class_legend *legend) {
    *legend = (efv_class_legend){.model = model, .map = map};
    list_classes(legend);
    int widest = 0;
    for (size_t i = 0; i < legend->count; i++) {
        const int own = efv_text_width((efv_pen){fonts, EFV_TEXT_SIZE, EFV_INK}, WIDEST_NAME,
                                       name_of(legend, legend->classes[i]));
        widest = EFV_MAX(widest, own);
        legend->scores[i] = mean_score(legend, legend->classes[i]);
    }
    legend->column_width = SWATCH + 2 * GAP + widest + NUMBERS + GUTTER;
    const size_t columns = (size_t)EFV_MAX((width + GUTTER) / legend->column_width, 1);
    legend->rows = (int)efv_divide_up(legend->count, columns);
    legend->height = (legend->rows + 1) * EFV_LINE_HEIGHT;
}

static void write_up_to(const efv_canvas *canvas, efv_pen pen, int right, int middle,
                        const char *text) {
    efv_write_text(canvas, pen, right - efv_text_width(pen, NUMBERS, text), middle, NUMBERS, text);
}

void efv_draw_class_legend(const efv_canvas *canvas, efv_fonts *fonts,
                           const efv_class_legend *legend) {
    const efv_pen ink = {fonts, EFV_TEXT_SIZE, EFV_INK},
                  faint = {fonts, EFV_TEXT_SIZE, EFV_FAINT_INK};
    char text[128];
    for (int i = 0; i < (int)legend->count; i++) {
        const int32_t k = legend->classes[i];
        const int left = i / legend->rows * legend->column_width,
                  right = left + legend->column_width - GUTTER,
                  middle = i % legend->rows * EFV_LINE_HEIGHT + EFV_LINE_HEIGHT / 2;
        efv_paint(canvas, left, middle - SWATCH / 2, SWATCH, SWATCH,
                  efv_class_colour(legend->model, k), 1);
        efv_write_text(canvas, ink, left + SWATCH + GAP, middle, WIDEST_NAME, name_of(legend, k));
        snprintf(text, sizeof text, "%.1f%%", 100 * area_of(legend, k) / legend->map->data_area);
        write_up_to(canvas, ink, right - NUMBERS / 2, middle, text);
        snprintf(text, sizeof text, "%+.2f", legend->scores[i]);
        write_up_to(canvas, faint, right, middle, k < 0 ? "" : text);
    }
    const int length = snprintf(text, sizeof text, "Area and mean score. Paler is less sure.");
    if (legend->left_out)
        snprintf(text + length, sizeof text - (size_t)length, " %zu smaller %s not listed.",
                 legend->left_out, legend->left_out == 1 ? "class is" : "classes are");
    efv_write_text(canvas, faint, 0, legend->height - EFV_LINE_HEIGHT / 2, canvas->width, text);
}
