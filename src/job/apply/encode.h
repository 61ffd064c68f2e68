/* From one input to its vector or its scores. */
#pragma once

#include "extractor/source.h"

/* The statistics of each of a channel's pooling cells, and for an image the features behind them,
 * in scratch memory of the source's scope. */
efv_status efv_channel_statistics(efv_context *context, const efv_source *source,
                                  const efv_channel *channel, bool positions,
                                  efv_features *features, double **cells);

/* Writes the channel's part of a whole vector. */
efv_status efv_channel_finish(efv_context *context, const efv_channel *channel, const double *cells,
                              float *vector);

efv_status efv_encode_input(efv_context *context, const efv_model *model, const efv_input *input,
                            size_t index, float *vector);
efv_status efv_score_input(efv_context *context, const efv_model *model, const efv_input *input,
                           size_t index, float *scores);

void efv_score_vector(const efv_model *model, const float *vector, float *scores);
