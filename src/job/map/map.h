/* What the calls that make a map share. */
#pragma once

#include "efv/map.h"
#include "model/model.h"

EFV_DEFINE_OWNED(efv_image_map)

/* Refuses a model or an input of which no map can be made, or else makes an empty one. */
efv_status efv_image_map_new(efv_context *context, const efv_model *model, const efv_input *input,
                             efv_image_map **map);
