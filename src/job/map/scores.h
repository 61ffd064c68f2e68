/* The two ways to a map's scores. Both fill in its `rows`, `columns`, `depth` and `scores`. */
#pragma once

#include "job/map/window.h"

/* For a classifier of whole images: windows as sums of cells. `familiarity` has a value for each
 * place, in scratch memory of the caller's scope, or is NULL if the model rejects nothing. */
efv_status efv_sweep_windows(efv_context *context, efv_frames *frames, const efv_window *window,
                             efv_image_map *map, float **familiarity);

/* For a model that scores places by itself: frames side by side. */
efv_status efv_stitch_frames(efv_context *context, efv_frames *frames, const efv_window *window,
                             efv_image_map *map);
