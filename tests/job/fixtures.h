/* Small generated inputs, and short ways to call the public API. */
#pragma once

#include "support.h"

enum { CLASSES = 3, PER_CLASS = 6, INPUTS = CLASSES * PER_CLASS };

/* Stripes whose direction is the class, under noise. Input i has class i % CLASSES. */
efv_input *make_images(efv_context *context, size_t side);

/* Sets of `rows` float32 descriptors, around centres that depend on the class. */
efv_input *make_sets(efv_context *context, size_t rows, size_t dimension);

efv_dataset *make_dataset(efv_context *context, const efv_input *inputs);

/* From names and values in turn, ending with NULL. */
efv_settings *make_settings(efv_context *context, const char *const *pairs);
#define SETTINGS(context, ...) make_settings(context, (const char *const[]){__VA_ARGS__, NULL})

/* These free the settings. */
efv_model *fit_model(efv_context *context, efv_settings *settings, const efv_input *inputs);
efv_model *train_model(efv_context *context, efv_settings *settings, const efv_input *inputs);

float *encode_all(efv_context *context, const efv_model *model, const efv_input *inputs);
float *score_all(efv_context *context, const efv_model *model, const efv_input *inputs);

void assert_same_model(efv_context *context, const efv_model *a, const efv_model *b);

/* Two channels with PCA, positions and pooling between them, sized for make_images(48). */
#define SMALL_RECIPE                                                                               \
    ("{\"components\": 4, \"min-pixels\": 0, \"levels\": 2, \"iterations\": 2, \"channels\": ["    \
     "{\"descriptor\": \"sift\", \"patch\": 16, \"pca\": 8, \"position\": true,"                   \
     " \"pooling\": \"1x1,2x1\"}, {\"descriptor\": \"contrast\", \"weight\": 0.5}]}")
