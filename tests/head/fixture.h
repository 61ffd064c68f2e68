/* Labelled vectors, and training on them. */
#pragma once

#include "head/classifier/svm.h"
#include "support.h"

enum { AMPLE = 1 << 30, SEED = 1 };

typedef struct dataset {
    size_t dimension;
    float *vectors;
    efv_label *items; /* one for each vector */
    efv_labels labels;
    size_t loss; /* to train with */
} dataset;

/* Unit vectors: `offset` in every entry, plus the class's centre times `signal`, plus noise. */
dataset make_dataset(efv_context *context, size_t count, size_t dimension, size_t classes,
                     double signal, double offset);
efv_labels make_labels(efv_context *context, size_t count, size_t classes, efv_label **items);

typedef struct trained {
    float *weights, *biases;
    double c;
    efv_held_out held_out;
} trained;

/* Stores this rank's vectors and trains on them. It asserts nothing, so any thread may call it. */
efv_status try_training(efv_context *context, const dataset *data, double c, size_t store_memory,
                        size_t memory, trained *model);
trained fit(efv_context *context, const dataset *data, double c, size_t memory);

/* Just too little for a Gram matrix. */
size_t below_gram(const dataset *data);

double score_of(const dataset *data, const trained *model, size_t class_index, size_t input);
double largest_score_gap(const dataset *data, const trained *a, const trained *b);
void assert_same_model(const dataset *data, const trained *a, const trained *b);
