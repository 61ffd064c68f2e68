/* What the files of this folder share. */
#pragma once

#include "model/windows/sums.h"
#include "model/windows/windows.h"

/* A copy of one of the model's channels, changed to read frames. Poses that need not be told apart
 * form a group, which has one record in each cell: its statistics, and then any signs. */
typedef struct efv_window_channel {
    efv_channel channel;
    efv_channel grouped; /* the same, but its regions take only the first pose of each group */
    efv_feed feed;
    efv_sampling sampling;
    size_t poses, groups;
    size_t group_of[EFV_POSES], first_pose[EFV_POSES];
    size_t length, record; /* of a group's statistics, and of its whole record */
    size_t offset;         /* of the first group's record in a cell */

    /* For rows that end with their position (positions.c); else NULL. */
    efv_mixture *placeless;
    efv_encoder *placeless_encoder;
    size_t signs, padded_components; /* where the two arrays of signs start, and their length */
} efv_window_channel;

/* The share of cell `i` of `count` that lies in a band between two of the pooling's cuts. */
static inline float efv_share_in_band(const double *cuts, size_t cut_count, size_t band, size_t i,
                                      size_t count) {
    const double start = band ? cuts[band - 1] : 0, end = band < cut_count ? cuts[band] : 1;
    const double left = EFV_MAX(start * (double)count, (double)i),
                 right = EFV_MIN(end * (double)count, (double)i + 1);
    return (float)EFV_MAX(right - left, 0);
}

/* scores.c: turns whole vectors into scores. With a look-up table, `scores` hold what that gave. */
efv_status efv_windows_apply_head(efv_context *context, const efv_windows *windows, size_t count,
                                  float *const *vectors, float *const *scores);

static inline bool efv_windows_need_vectors(const efv_windows *windows) {
    return !windows->model->lookup || windows->depth > windows->model->head->class_count;
}

/* positions.c ---------------------------------------------------------------------------------- */
/* Makes the placeless mixture, if the channel's rows have positions. */
efv_status efv_prepare_positions(efv_context *context, efv_window_channel *own);

/* Replaces the position at the end of a row by its signs. `x` and `y` are where the patch lies,
 * from the centre of its frame. */
void efv_mark_signs(float *position, size_t pose, float x, float y);

/* Fills in the signs of a record from its statistics. */
void efv_read_signs(const efv_window_channel *own, const double *statistics, float *record);

/* Completes the statistics of one group in one of the pooling's cells. `cells` has the window's
 * rows, `stride` apart. */
efv_status efv_restore_positions(efv_context *context, const efv_windows *windows,
                                 const efv_window_channel *own, const float *const *cells,
                                 size_t stride, size_t pooling_cell, size_t group,
                                 double *statistics);
