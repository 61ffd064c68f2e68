/* A picture that is being drawn. What falls outside it is cut off. */
#pragma once

#include "base/memory.h"
#include "job/draw/colours.h"

typedef struct efv_canvas {
    efv_colour *pixels;
    int width, height, stride;
} efv_canvas;

/* A view of a rectangle that lies inside the canvas. */
static inline efv_canvas efv_canvas_part(const efv_canvas *canvas, int left, int top, int width,
                                         int height) {
    return (efv_canvas){canvas->pixels + (ptrdiff_t)top * canvas->stride + left, width, height,
                        canvas->stride};
}

static inline efv_colour *efv_canvas_at(const efv_canvas *canvas, int x, int y) {
    return canvas->pixels + (ptrdiff_t)y * canvas->stride + x;
}

static inline void efv_paint(const efv_canvas *canvas, int left, int top, int width, int height,
                             efv_colour colour, float opacity) {
    for (int y = EFV_MAX(top, 0); y < EFV_MIN(top + height, canvas->height); y++)
        for (int x = EFV_MAX(left, 0); x < EFV_MIN(left + width, canvas->width); x++)
            *efv_canvas_at(canvas, x, y) = efv_mix(*efv_canvas_at(canvas, x, y), colour, opacity);
}
