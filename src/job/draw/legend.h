/* The legends below a picture. Each fills a canvas of the height that it asks for. */
#pragma once

#include "job/draw/overlay.h"

enum { EFV_LINE_HEIGHT = 26, EFV_MOST_ENTRIES = 24, EFV_SCALE_HEIGHT = 2 * EFV_LINE_HEIGHT };

void efv_draw_heat_legend(const efv_canvas *canvas, efv_fonts *fonts, const efv_heat_scale *scale);

/* The classes that a map shows, by falling area. */
typedef struct efv_class_legend {
    const efv_model *model;
    const efv_image_map *map;
    int32_t classes[EFV_MOST_ENTRIES]; /* perhaps with EFV_PLACE_NO_CLASS */
    float scores[EFV_MOST_ENTRIES];    /* the mean over the places of each */
    size_t count, left_out;
    int rows, column_width, height;
} efv_class_legend;

void efv_plan_class_legend(efv_fonts *fonts, const efv_model *model, const efv_image_map *map,
                           int width, efv_class_legend *legend);
void efv_draw_class_legend(const efv_canvas *canvas, efv_fonts *fonts,
                           const efv_class_legend *legend);
