/* A classifier applied to overlapping windows of a large image, as sums of cells.
 *
 * The image is cut into frames of a window's size, each of which is described once, just as a
 * training image is. The rows of a frame are added to the statistics of the cells that they lie in.
 * A window is any block of as many cells as a frame has, so it may draw on four frames. */
#pragma once

#include "model/model.h"

enum { EFV_MOST_WINDOW_CELLS = 16 /* along a side */ };

/* Threads share it. */
typedef struct efv_windows {
    const efv_model *model;
    size_t rows, columns; /* of cells in a window */
    size_t cell_length;   /* the floats of a cell's statistics */
    size_t depth;         /* a window's scores, and then its familiarity if the model rejects */
    struct efv_window_channel *channels;
} efv_windows;

/* `scales` has for each channel of a grid the factor by which frames are resized. */
efv_status efv_windows_new(efv_context *context, const efv_model *model, size_t rows,
                           size_t columns, const double *scales, efv_windows **windows);
void efv_windows_free(efv_windows *windows);
EFV_DEFINE_OWNED(efv_windows)

/* Scores a frame as the window that it is. Unless `cells` is NULL, it also fills in the statistics
 * of the frame's cells, row by row, passing over those that are NULL. */
efv_status efv_windows_describe(efv_context *context, const efv_windows *windows,
                                const efv_source *frame, float *scores, float *const *cells);

/* Scores `count` windows that lie side by side, one cell apart, passing over those whose scores are
 * NULL. `cells` has their rows, each of count + columns - 1, with NULL for an empty cell. */
efv_status efv_windows_score(efv_context *context, const efv_windows *windows,
                             const float *const *cells, size_t count, float *const *scores);
