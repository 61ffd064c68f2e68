/* The masks that show where an image's class is, brought to a grid. */
#pragma once

#include "io/dataset/dataset.h"

/* Gives the share of each cell that an input's mask covers, from 0 to 255, and at least 1 if it is
 * touched. `sides` are the image's width and height. */
efv_status efv_read_region(efv_context *context, const efv_dataset *dataset, size_t input,
                           const float sides[2], size_t rows, size_t columns, uint8_t *covered);
