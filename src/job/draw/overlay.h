/* Painting patches' contributions over a picture. */
#pragma once

#include "base/memory.h"

/* `rgb` is height x width x 3, and shows the image that efv_explain gave `explanation` for. */
efv_status efv_paint_overlay(efv_context *context, const efv_result *explanation, uint8_t *rgb,
                             size_t width, size_t height);
