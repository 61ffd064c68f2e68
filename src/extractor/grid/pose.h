/* A square patch can lie in eight poses: four quarter-turns, each plain or mirrored. Brought to one
 * standard pose, patches need an eighth of the components. Their statistics are kept apart by the
 * pose that they came in, so nothing is lost, and adding poses up makes a vector that ignores them.
 */
#pragma once

#include "extractor/features.h"
#include "extractor/grid/descriptor/method.h"

/* A pose is numbered by the steps that lead from it to the standard one, in this order. */
enum { EFV_FLIP_X = 1, EFV_FLIP_Y = 2, EFV_TRANSPOSE = 4 };

/* What posing the rows of one sampling needs. Threads share it. */
typedef struct efv_poser efv_poser;

typedef struct efv_pose_kernels {
    /* For rows that join `groups` of the method's. It lies in scratch memory of the caller's scope.
     */
    efv_status (*prepare)(efv_context *context, const efv_method *method, size_t patch,
                          size_t groups, const efv_poser **poser);
    /* Writes packed rows in the standard pose, and notes the pose that each had. Unless NULL,
     * `places` has an x and a y every `stride` floats, which turn with their rows. */
    void (*pose)(const efv_poser *poser, const efv_rows *rows, float *to, float *places,
                 size_t stride, uint8_t *poses);
} efv_pose_kernels;

EFV_ISA_DECLARE(efv_pose_kernels, efv_posing);

/* Splits each of the features' `cells` into EFV_POSES, by moving their rows and patches to scratch
 * memory of the caller's scope. */
efv_status efv_sort_by_pose(efv_context *context, const uint8_t *poses, size_t cells,
                            efv_features *features);
