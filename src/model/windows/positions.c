/* A row may end with its position in the image, which differs in every window that holds it. So
 * rows are assigned by a mixture in which position has no say, and a window then takes the position
 * of each to be that of its cell. Were rows to keep their positions in their frames, an object that
 * lies across four frames would seem to lie in a window's corners.
 *
 * Posing or mirroring a patch gives its x and y a sign s. For a cell at c, the terms of component k
 * are then  sum gamma s c  and  sum gamma c^2. The pass finds  sum gamma s  if s stands in the row
 * in place of the position. */
#include <string.h>

#include "extractor/grid/pose.h"
#include "model/windows/channel.h"

static const float MARK = 0.25f; /* stands for a sign, and is as large as a usual position */

efv_status efv_prepare_positions(efv_context *context, efv_window_channel *own) {
    const efv_mixture *mixture = own->channel.mixture;
    const efv_channel_recipe *recipe = own->channel.recipe;
    if (!recipe->sampling.position || !mixture || !mixture->family->real || own->feed.turned)
        return EFV_OK;
    const efv_hyper *hyper = &mixture->hyper;
    const size_t components = mixture->components, dimension = hyper->dimension;
    EFV_TRY(efv_mixture_like(context, mixture, &own->placeless));
    memcpy(own->placeless->weights, mixture->weights, components * sizeof *mixture->weights);
    for (size_t p = 0; p < 2 && mixture->parameters[p]; p++)
        for (size_t i = 0; i < components * dimension; i++)
            own->placeless->parameters[p][i] = i % dimension + 2 < dimension
                                                   ? mixture->parameters[p][i]
                                               : p ? 1.0 / 12
                                                   : 0;
    EFV_TRY(efv_mixture_complete(context, own->placeless));
    own->signs = own->record;
    own->padded_components = efv_round_up(components, EFV_SUM_MULTIPLE);
    own->record += 2 * own->padded_components;
    return efv_encoder_new(context, &recipe->encoding, own->placeless, 0, &own->placeless_encoder);
}

void efv_mark_signs(float *position, size_t pose, float x, float y) {
    const size_t swapped = pose / EFV_TRANSPOSE;
    position[swapped] = position[swapped] * x < 0 ? -MARK : MARK;
    position[!swapped] = position[!swapped] * y < 0 ? -MARK : MARK;
}

void efv_read_signs(const efv_window_channel *own, const double *statistics, float *record) {
    const efv_hyper *hyper = &own->placeless->hyper;
    const size_t components = own->placeless->components;
    const double *s0 = statistics + EFV_STATISTIC_S0, *s1 = s0 + components;
    float *signs = memset(record + own->signs, 0, 2 * own->padded_components * sizeof *record);
    for (size_t d = hyper->dimension - 2; d < hyper->dimension; d++) {
        for (size_t k = 0; k < components; k++)
            signs[k] =
                (float)(s1[k * hyper->q + d] / hyper->scale[d] + hyper->centre[d] * s0[k]) / MARK;
        signs += own->padded_components;
    }
}

efv_status efv_restore_positions(efv_context *context, const efv_windows *windows,
                                 const efv_window_channel *own, const float *const *cells,
                                 size_t stride, size_t pooling_cell, size_t group,
                                 double *statistics) {
    const efv_hyper *hyper = &own->placeless->hyper;
    const efv_cuts *cuts = &own->channel.pooling.cuts;
    const size_t components = own->placeless->components, padded = own->padded_components;
    const size_t band = pooling_cell / (cuts->x_count + 1),
                 across = pooling_cell % (cuts->x_count + 1);
    const double *s0 = statistics + EFV_STATISTIC_S0;
    double *s1 = statistics + EFV_STATISTIC_S0 + components;
    EFV_SCOPE(context);
    float *moments;
    EFV_SCRATCH(context, moments, 2 * padded);
    for (size_t slot = 0; slot < 2; slot++) {
        const size_t d = hyper->dimension - 2 + slot;
        const bool down = slot != own->first_pose[group] / EFV_TRANSPOSE;
        const float side = (float)(down ? windows->rows : windows->columns);
        /* No patch of a training image is centred on its border, so positions span less than 1. */
        const float span = (float)sqrt(fmin(12 * hyper->spread[d], 1));
        efv_term terms[2][EFV_MOST_WINDOW_CELLS * EFV_MOST_WINDOW_CELLS];
        size_t count = 0;
        for (size_t y = 0; y < windows->rows; y++)
            for (size_t x = 0; x < windows->columns; x++) {
                const float share =
                    efv_share_in_band(cuts->y, cuts->y_count, band, y, windows->rows) *
                    efv_share_in_band(cuts->x, cuts->x_count, across, x, windows->columns);
                if (!cells[y * stride + x] || share == 0)
                    continue;
                const float *record = cells[y * stride + x] + own->offset + group * own->record;
                const float c = span * (((float)(down ? y : x) + 0.5f) / side - 0.5f),
                            variance = span * span / (12 * side * side);
                terms[0][count] = (efv_term){record + own->signs + slot * padded, share * c};
                terms[1][count++] =
                    (efv_term){record + EFV_STATISTIC_S0, share * (c * c + variance)};
            }
        for (size_t order = 0; order < 2; order++)
            EFV_ISA_SELECT(context->isa, efv_window_summing)
                ->to_floats(terms[order], count, padded, moments + order * padded);
        const double centre = hyper->centre[d], scale = hyper->scale[d];
        for (size_t k = 0; k < components; k++) {
            s1[k * hyper->q + d] = scale * (moments[k] - centre * s0[k]);
            if (hyper->q > hyper->dimension)
                s1[k * hyper->q + hyper->dimension + d] =
                    scale * scale *
                    (moments[padded + k] + centre * (centre * s0[k] - 2 * moments[k]));
        }
    }
    return EFV_OK;
}
