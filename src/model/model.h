/* A model in memory. A job makes one from a recipe, fills in what it learns, and seals it. */
#pragma once

#include "io/array/number_table.h"
#include "recipe/pooling.h"
#include "recipe/recipe.h"

typedef struct efv_channel {
    const efv_channel_recipe *recipe;
    size_t input_dimension, input_side; /* of rows before PCA */
    efv_columns columns;                /* of the tables it was fitted on */
    double *pca_mean, *pca_axes;
    efv_projection *projection;
    efv_mixture *mixture; /* NULL for a histogram */
    double theta;         /* the mean size of a training set; 0 if unknown */

    /* The state of EM. */
    size_t rows_seen, iterations;
    double log_likelihood; /* NaN if unknown */
    bool converged, fitted;

    /* Worked out by efv_model_complete. */
    efv_encoder *encoder;
    efv_pooling pooling;
    size_t offset; /* in the whole vector */
    double gain;   /* of each region's vector */
} efv_channel;

enum { EFV_ARRAY_NAME_SIZE = 48 };

struct efv_model {
    efv_recipe recipe;
    efv_channel channels[EFV_MAX_CHANNELS];
    efv_isa isa;
    size_t dimension;

    size_t class_count;
    char **class_names;
    bool multilabel;
    float *weights, *biases;
    double c;
    efv_lookup *lookup;

    efv_named_array *arrays;
    char (*array_names)[EFV_ARRAY_NAME_SIZE];
    size_t array_count;
};

EFV_DEFINE_OWNED(efv_model)

efv_status efv_model_new(efv_context *context, const efv_recipe *recipe, efv_model **model);

/* Copies a mean of input_dimension and the recipe's number of axes. */
efv_status efv_channel_set_pca(efv_context *context, efv_channel *channel, const double *mean,
                               const double *axes);

/* A new model with `recipe` and a copy of the other's vocabulary, not yet sealed. */
efv_status efv_model_copy_vocabulary(efv_context *context, const efv_model *from,
                                     const efv_recipe *recipe, efv_model **model);

/* What efv_describe is asked for a channel's rows, and the type, dimension and side they have. */
efv_describe_request efv_channel_request(const efv_channel *channel);
efv_rows efv_channel_shape(const efv_model *model, const efv_channel *channel);

/* Makes room for a classifier over a sealed vocabulary. */
efv_status efv_model_add_classes(efv_context *context, efv_model *model, const char *const *names,
                                 size_t count, bool multilabel);

/* Lists the arrays learned so far, for efv_model_array. */
efv_status efv_model_list_arrays(efv_context *context, efv_model *model);

/* Checks that the parts agree and makes the model ready for use. Call it again once a classifier
 * has been filled in. */
efv_status efv_model_complete(efv_context *context, efv_model *model);

efv_status efv_check_vector_length(efv_context *context, size_t length);

/* Refuses a model without a classifier. */
efv_status efv_need_classifier(efv_context *context, const efv_model *model);
