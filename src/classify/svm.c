#include "classify/svm.h"

#include <math.h>

#include "base/team.h"
#include "classify/gram_solver.h"
#include "classify/kernels.h"
#include "classify/search.h"

efv_status efv_svm_train(efv_context *context, const efv_svm_settings *settings,
                         const efv_store *store, const efv_labels *labels, size_t memory,
                         float *weights, float *biases, double *c) {
    EFV_SCOPE(context);
    efv_subset all;
    efv_gram gram;
    EFV_TRY(efv_subset_all(context, store, labels, &all));
    if (all.count > EFV_MAX_GRAM)
        return EFV_FAIL(context, EFV_ERROR_MEMORY, "too many vectors for a Gram matrix");
    EFV_TRY(efv_gram_compute(context, &all, memory, &gram));
    const size_t classes = labels->class_count, dimension = all.layout->dimension;
    efv_problems problems = {
        &all,           classes, classes, .c = settings->c * all.unit * all.unit, .tolerance = 1e-3,
        .patience = 300};
    if (isnan(settings->c))
        EFV_TRY(efv_search_c(context, &all, &gram, settings->seed, &problems.c));
    *c = isnan(settings->c) ? problems.c / all.unit / all.unit : settings->c;
    efv_duals duals;
    bool *unfinished;
    double *sums;
    EFV_SCRATCH_ZEROED(context, duals.coefficients, classes * all.count);
    EFV_SCRATCH_ZEROED(context, duals.scores, classes * all.count);
    EFV_SCRATCH_ZEROED(context, unfinished, classes);
    EFV_SCRATCH(context, sums, classes * all.layout->padded);
    EFV_TRY(efv_gram_solve(context, &problems, &gram, &duals, unfinished));
    EFV_TRY(efv_team_gather(context, duals.coefficients, classes * all.count * sizeof(float)));
    EFV_TRY(efv_subset_combine(context, &all, duals.coefficients, classes, sums));
    for (size_t p = 0; p < classes; p++) {
        double bias = 0;
        for (size_t i = 0; i < all.count; i++)
            bias += duals.coefficients[p * all.count + i];
        biases[p] = (float)bias;
        for (size_t i = 0; i < dimension; i++)
            weights[p * dimension + i] = (float)(sums[p * all.layout->padded + i] / all.unit);
    }
    return EFV_OK;
}

void efv_linear_scores(efv_isa isa, const float *weights, size_t classes, size_t dimension,
                       const float *vector, float *scores) {
    for (size_t i = 0; i < classes; i++)
        scores[i] = efv_svm_kernels_for(isa)->dot(weights + i * dimension, vector, dimension);
}
