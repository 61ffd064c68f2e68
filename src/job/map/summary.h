/* What follows from a map's scores: each place's class, the classes' areas, and the anomalies. */
#pragma once

#include "efv/map.h"
#include "model/model.h"

/* `familiarity` is NULL, or has a value for each place. */
efv_status efv_summarise_map(efv_context *context, const efv_model *model, const float *familiarity,
                             efv_image_map *map);

/* The first pixel whose centre lies in place `i` of the `places` that cover `pixels`. */
static inline size_t efv_place_start(size_t i, size_t places, size_t pixels) {
    return (size_t)ceil((double)i * (double)pixels / (double)places - 0.5);
}
