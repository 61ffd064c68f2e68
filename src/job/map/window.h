/* The size of a map's windows, and the scale at which they are described. */
#pragma once

#include "efv/map.h"
#include "job/map/frames.h"

typedef struct efv_window {
    size_t width, height, stride; /* in the image's pixels; the stride is 0 if none was chosen */
    bool exact;
    double scales[EFV_MAX_CHANNELS];
} efv_window;

efv_status efv_choose_window(efv_context *context, const efv_frames *frames,
                             const efv_map_options *options, efv_window *window);
