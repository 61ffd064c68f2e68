/* The novelty head learns good images alone. A cell's distance to the nearest centre of its layer
 * is set against what held-out good images have at that cell. A place scores the weighted mean of
 * that over the layers, and an image the mean of its highest places, in units of the threshold. */
#pragma once

#include "head/places/centres.h"
#include "head/places/standard.h"
#include "io/dataset/inspection.h"

typedef struct efv_novelty {
    efv_head head;
    efv_standard standard;
    efv_centres centres[EFV_MAX_CHANNELS];
    size_t cell_count; /* of all layers */
    float *usual;      /* the usual distance at each of those, and then its deviation */
    double threshold, rate;
} efv_novelty;

/* The distances of one layer of a standardised field; NaN where a cell does not count. */
efv_status efv_measure_layer(efv_context *context, const efv_centres *centres,
                             const efv_field_layer *layer, const float *field, float *distances);

/* Turns the distances of all layers, which it overwrites, into the scores of the places. The
 * highest are lowered to the image's score, so that no place of a good image is anomalous. */
efv_status efv_score_distances(efv_context *context, const efv_novelty *novelty, float *distances,
                               float *places, float *score);

/* Collective. Fills a head whose standard is open, and that has room for `usual`. */
efv_status efv_novelty_learn(efv_context *context, const efv_head_data *data, efv_novelty *novelty);
