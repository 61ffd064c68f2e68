/* VLFeat and LIBLINEAR behind flat functions, for bench/peers.py. */
#include <linear.h>
#include <stdlib.h>
#include <string.h>
#include <vl/dsift.h>
#include <vl/fisher.h>
#include <vl/gmm.h>

#include "efv/efv.h"

enum { SIFT_CELL = 6 };

/* Flat-window SIFT on 24 x 24 patches at step 6. A filter serves every image of its size. */
EFV_API VlDsiftFilter *peer_sift_new(size_t width, size_t height, size_t *count) {
    VlDsiftFilter *filter = vl_dsift_new_basic((int)width, (int)height, SIFT_CELL, SIFT_CELL);
    vl_dsift_set_flat_window(filter, VL_TRUE);
    /* The bounds hold the centres of cells, half a cell inside the patch. */
    const int margin = SIFT_CELL / 2;
    vl_dsift_set_bounds(filter, margin, margin, (int)width - margin, (int)height - margin);
    *count = (size_t)vl_dsift_get_keypoint_num(filter);
    return filter;
}

EFV_API void peer_sift_free(VlDsiftFilter *filter) { vl_dsift_delete(filter); }

/* The descriptors belong to the filter. */
EFV_API const float *peer_sift(VlDsiftFilter *filter, const float *pixels) {
    vl_dsift_process(filter, pixels);
    return vl_dsift_get_descriptors(filter);
}

EFV_API void peer_fit(const float *rows, size_t count, size_t dimension, size_t components,
                      size_t iterations, float *weights, float *means, float *variances) {
    VlGMM *mixture = vl_gmm_new(VL_TYPE_FLOAT, dimension, components);
    vl_gmm_set_initialization(mixture, VlGMMKMeans);
    vl_gmm_set_max_num_iterations(mixture, iterations);
    vl_gmm_cluster(mixture, rows, count);
    memcpy(weights, vl_gmm_get_priors(mixture), components * sizeof *weights);
    memcpy(means, vl_gmm_get_means(mixture), components * dimension * sizeof *means);
    memcpy(variances, vl_gmm_get_covariances(mixture), components * dimension * sizeof *variances);
    vl_gmm_delete(mixture);
}

EFV_API void peer_encode(const float *rows, size_t count, size_t dimension, size_t components,
                         const float *weights, const float *means, const float *variances,
                         float *vector) {
    vl_fisher_encode(vector, VL_TYPE_FLOAT, means, dimension, components, variances, weights, rows,
                     count, VL_FISHER_FLAG_IMPROVED);
}

static void say_nothing(const char *text) { (void)text; }

/* LIBLINEAR's default solver and tolerance, with a bias feature of 1. False if memory runs out. */
EFV_API bool peer_svm(const float *vectors, double *classes, size_t count, size_t dimension,
                      double c, float *weights, float *biases) {
    const size_t length = dimension + 2;
    struct feature_node *nodes = malloc(count * length * sizeof *nodes);
    struct feature_node **rows = malloc(count * sizeof(struct feature_node *));
    const bool allocated = nodes && rows;
    if (allocated) {
        for (size_t i = 0; i < count; i++) {
            rows[i] = nodes + i * length;
            for (size_t j = 0; j < dimension; j++)
                rows[i][j] = (struct feature_node){(int)j + 1, vectors[i * dimension + j]};
            rows[i][dimension] = (struct feature_node){(int)dimension + 1, 1};
            rows[i][dimension + 1] = (struct feature_node){-1, 0};
        }
        const struct problem problem = {
            .l = (int)count, .n = (int)dimension + 1, .y = classes, .x = rows, .bias = 1};
        const struct parameter parameter = {.solver_type = L2R_L2LOSS_SVC_DUAL, .eps = 0.1, .C = c};
        set_print_string_function(say_nothing);
        struct model *model = train(&problem, &parameter);
        for (int i = 0; i < model->nr_class; i++) {
            const size_t label = (size_t)model->label[i];
            for (size_t j = 0; j < dimension; j++)
                weights[label * dimension + j] = (float)get_decfun_coef(model, (int)j + 1, i);
            biases[label] = (float)get_decfun_bias(model, i);
        }
        free_and_destroy_model(&model);
    }
    free((void *)rows);
    free(nodes);
    return allocated;
}
