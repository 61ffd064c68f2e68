/* Laying a channel's rows out as a layer of a field. Its statistics are the number of rows, and
 * then what the layer has: each cell's sum of rows, and each cell's count. */
#pragma once

#include "extractor/features.h"
#include "extractor/image/masked.h"
#include "head/places/field.h"

/* A row goes to the cell of its centre, and if `smooth` to the eight around that. Patches do not
 * reach the border, so a cell that gets none takes the nearest row whose patch covers it. */
efv_status efv_lay_out_rows(efv_context *context, const efv_field_layer *layer, bool smooth,
                            const efv_masked_image *image, const efv_features *features,
                            double *statistics);

void efv_finish_layer(const efv_field_layer *layer, const double *statistics, float *field);
