/* The ways to a map's scores. Each fills in its `rows`, `columns`, `depth` and `scores`. */
#pragma once

#include "job/map/window.h"

/* For a classifier of whole images: windows as sums of cells. `familiarity` has a value for each
 * place, in scratch memory of the caller's scope, or is NULL if the model rejects nothing. */
efv_status efv_sweep_windows(efv_context *context, efv_frames *frames, const efv_window *window,
                             efv_image_map *map, float **familiarity);

/* For a model that scores places by itself: frames side by side. */
efv_status efv_stitch_frames(efv_context *context, efv_frames *frames, const efv_window *window,
                             efv_image_map *map);

/* The same with the whole image as one frame, read as for a prediction. It also fills in the sizes.
 * The image's scores are in scratch memory of the caller's scope. */
efv_status efv_score_one_frame(efv_context *context, const efv_model *model, const efv_input *input,
                               efv_image_map *map, float **image_scores);
