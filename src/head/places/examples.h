/* The places of a training image from which detectors learn. Without a mask, a class is first taken
 * to show everywhere in its image, and then where the detectors so far score highest
 * (multiple-instance learning). */
#pragma once

#include "head/places/spots.h"

/* The examples that one image gives: where its class shows, where none does, and where none does
 * but the detectors say so. */
enum {
    EFV_SHOWING = 12,
    EFV_EMPTY = 8,
    EFV_MISTAKEN = 2,
    EFV_EXAMPLES = EFV_SHOWING + EFV_EMPTY + EFV_MISTAKEN
};

/* An example is a place's entries, a 1, and its target for each class, all times the root of its
 * weight. So the examples' moments hold both sides of the normal equations. */
typedef struct efv_examples {
    const efv_head_data *data;
    const efv_spots *spots;
    size_t length;
    double *class_weights, showing_weight, background_weight; /* of the inputs */
    const float *detectors;                                   /* so far; NULL at first */
} efv_examples;

/* Uses scratch memory of the caller's scope. */
efv_status efv_examples_begin(efv_context *context, const efv_head_data *data,
                              const efv_spots *spots, efv_examples *examples);

/* An efv_field_reader whose job is an efv_examples. It writes up to EFV_EXAMPLES. */
efv_status efv_read_examples(efv_context *worker, size_t input, const float *field, float *examples,
                             const void *argument);
