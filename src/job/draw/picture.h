/* Images as they are shown to people. Only here does an image choose its own range. */
#pragma once

#include "job/draw/canvas.h"
#include "job/map/frames.h"

/* Resizes the image to fill the canvas, and leaves blank what holds no data. */
efv_status efv_show_image(efv_context *context, const efv_frames *frames, const efv_canvas *canvas);
