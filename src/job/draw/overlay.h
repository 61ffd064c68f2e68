/* A map, laid over its image. The image turns grey, so that all colour comes from the map, and the
 * colour is as strong as the evidence is. No scale depends on the image. */
#pragma once

#include "job/draw/text.h"
#include "model/model.h"

enum { EFV_TICKS = 3 };

/* How one number at each place becomes a tint. */
typedef struct efv_heat_scale {
    const char *title;
    float ticks[EFV_TICKS]; /* the least, one between, and the most */
    const char *labels[EFV_TICKS];
    efv_colour colours[EFV_TICKS];
    float strengths[EFV_TICKS];
} efv_heat_scale;

/* What a value does to a pixel of the image. */
efv_colour efv_heat_colour(const efv_heat_scale *scale, float value, efv_colour pixel);

/* Both take a value for each place, and a canvas that shows the image. */
void efv_paint_heat(const efv_canvas *canvas, const efv_image_map *map, const efv_heat_scale *scale,
                    const float *values);
void efv_paint_classes(const efv_canvas *canvas, const efv_model *model, const efv_image_map *map,
                       const float *strengths);

/* Names each of some classes on its widest region, where there is room. */
efv_status efv_label_regions(efv_context *context, const efv_canvas *canvas, efv_fonts *fonts,
                             const efv_model *model, const efv_image_map *map,
                             const int32_t *classes, size_t count);

/* Draws the anomalies' boxes, and the scores of the first few. */
void efv_outline_anomalies(const efv_canvas *canvas, efv_fonts *fonts, const efv_image_map *map);
