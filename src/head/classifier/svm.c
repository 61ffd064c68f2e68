/* Chooses the solvers. Each choice shapes the collective steps, so it rests only on what all ranks
 * know: the labels, the dimension and the least of their memories. */
#include "head/classifier/svm.h"

#include <math.h>

#include "base/team.h"
#include "head/classifier/gram_solver.h"
#include "head/classifier/newton.h"
#include "head/classifier/search.h"
#include "head/classifier/stream_solver.h"
#include "vectors/kernels.h"

#define STAGE "training the classifier"

/* The Gram matrix costs the square of the number of vectors, but serves every class and every C. */
enum {
    SEARCHED_VECTORS = 6144,
    GRAM_VECTORS = 16384,
    GRAM_VECTORS_PER_CLASS = 512,
    GRAM_VECTORS_PER_ENTRY = 4,
    FEWEST_SEARCHED = 64,
    MAX_PASSES = 1000
};

_Static_assert((int)GRAM_VECTORS <= (int)EFV_MAX_GRAM, "the kernels must reach every vector");

typedef struct training {
    efv_subset all;
    efv_problems problems;
    size_t memory;
    float *weights, *biases;
    bool *unfinished;
} training;

static size_t less(size_t memory, size_t used) { return memory - EFV_MIN(memory, used); }

static bool gram_pays(const training *t) {
    const size_t limit = EFV_MIN(GRAM_VECTORS_PER_CLASS * t->problems.classes,
                                 GRAM_VECTORS_PER_ENTRY * t->all.layout->dimension);
    return t->all.count <= SEARCHED_VECTORS || t->all.count <= EFV_MIN(limit, (size_t)GRAM_VECTORS);
}

/* What is left beside the matrix and the duals, once there is room for one class's weights. */
static size_t spare_beside_gram(const training *t, size_t count) {
    return less(t->memory, efv_gram_memory(count) + t->all.layout->padded * sizeof(double) +
                               efv_search_memory(count, t->all.labels.class_count, true));
}

static efv_status compute_gram(efv_context *context, const training *t, const efv_subset *subset,
                               efv_gram *gram) {
    const size_t memory = efv_gram_memory(subset->count) + spare_beside_gram(t, subset->count);
    return efv_gram_compute(context, subset, memory, gram);
}

/* Without the Gram matrix of all vectors. Memory shrinks the subset only as a last resort. */
static efv_status search_subset(efv_context *context, training *t) {
    EFV_SCOPE(context);
    const size_t classes = t->all.labels.class_count;
    size_t count = gram_pays(t) ? t->all.count : SEARCHED_VECTORS;
    while (count > FEWEST_SEARCHED && efv_search_memory(count, classes, false) > t->memory / 2)
        count /= 2;
    efv_subset subset = t->all;
    if (count < t->all.count)
        EFV_TRY(efv_subset_draw(context, &t->all, count, t->problems.seed, &subset));
    efv_gram gram;
    const bool with_gram = spare_beside_gram(t, count) > 0;
    if (with_gram)
        EFV_TRY(compute_gram(context, t, &subset, &gram));
    return efv_search_c(context, &subset, with_gram ? &gram : NULL,
                        less(t->memory, efv_search_memory(count, classes, false)), &t->problems);
}

/* The optimality gap is about C times the sum of the squared violations. */
static void set_tolerance(efv_problems *problems) {
    problems->tolerance = fmin(fmax(0.02 / sqrt(problems->c), 2e-4), 4e-3);
}

static efv_status expand_duals(efv_context *context, const training *t, const float *coefficients) {
    const efv_record_layout *layout = t->all.layout;
    const size_t count = t->all.count, classes = t->problems.classes;
    const size_t batch =
        EFV_MIN(classes, 1 + spare_beside_gram(t, count) / (layout->padded * sizeof(double)));
    double *sums;
    EFV_SCRATCH(context, sums, batch * layout->padded);
    for (size_t p = 0; p < classes; p++) {
        if (p % batch == 0)
            EFV_TRY(efv_subset_combine(context, &t->all, coefficients + p * count,
                                       EFV_MIN(batch, classes - p), sums));
        double bias = 0;
        for (size_t i = 0; i < count; i++)
            bias += coefficients[p * count + i];
        t->biases[p] = (float)bias;
        for (size_t j = 0; j < layout->dimension; j++)
            t->weights[p * layout->dimension + j] =
                (float)(sums[p % batch * layout->padded + j] / t->all.unit);
    }
    return EFV_OK;
}

static efv_status train_by_gram(efv_context *context, training *t) {
    EFV_SCOPE(context);
    efv_problems *problems = &t->problems;
    efv_gram gram;
    efv_duals duals;
    EFV_TRY(compute_gram(context, t, &t->all, &gram));
    if (isnan(problems->c))
        EFV_TRY(efv_search_c(context, &t->all, &gram, 0, problems));
    set_tolerance(problems);
    efv_progress(context, STAGE, 0, 1);
    EFV_TRY(efv_duals_new(context, problems, &duals));
    duals.unfinished = t->unfinished;
    EFV_TRY(efv_gram_solve(context, problems, &gram, &duals));
    EFV_TRY(efv_team_gather(context, t->unfinished, problems->count * sizeof *t->unfinished));
    EFV_TRY(efv_team_gather(context, duals.coefficients,
                            problems->count * t->all.count * sizeof *duals.coefficients));
    EFV_TRY(expand_duals(context, t, duals.coefficients));
    efv_progress(context, STAGE, 1, 1);
    return EFV_OK;
}

static efv_status train_by_stream(efv_context *context, training *t) {
    EFV_SCOPE(context);
    const efv_record_layout *layout = t->all.layout;
    if (isnan(t->problems.c))
        EFV_TRY(search_subset(context, t));
    efv_scratch_trim(context);
    set_tolerance(&t->problems);
    efv_streamer stream;
    EFV_TRY(efv_streamer_open(context, &t->problems, t->memory, &stream));
    for (size_t first = 0; first < t->problems.count; first += stream.count) {
        EFV_TRY(efv_streamer_solve(context, &stream, first, STAGE));
        for (size_t p = 0; p < stream.count; p++) {
            const float *model = efv_streamer_model(&stream, p);
            t->unfinished[first + p] = stream.states[p].unfinished;
            t->biases[first + p] = model[layout->padded];
            for (size_t j = 0; j < layout->dimension; j++)
                t->weights[(first + p) * layout->dimension + j] = (float)(model[j] / t->all.unit);
        }
    }
    return EFV_OK;
}

static size_t count_unfinished(const training *t) {
    size_t count = 0;
    for (size_t p = 0; p < t->problems.count; p++)
        count += t->unfinished[p];
    return count;
}

/* Where it fits, Newton's method takes the problems that are too stiff for a Gram matrix. */
static efv_status train(efv_context *context, training *t) {
    const efv_subset *all = &t->all;
    const bool newton_fits = efv_newton_memory(all->layout, all->most_owned) <=
                             less(t->memory, efv_streamer_memory(all->layout, all->most_owned));
    const bool stiff = t->problems.c > EFV_LARGEST_GRAM_C;
    if (gram_pays(t) && spare_beside_gram(t, all->count) > 0 && !(stiff && newton_fits)) {
        EFV_TRY(train_by_gram(context, t));
        if (!newton_fits || count_unfinished(t) == 0)
            return EFV_OK;
    }
    return train_by_stream(context, t);
}

static efv_status check_request(efv_context *context, double c, const efv_subset *all,
                                size_t memory) {
    if (c <= 0)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "C must be above zero, not %g", c);
    const size_t needed =
        efv_subset_memory(all) + efv_streamer_memory(all->layout, all->most_owned);
    if (memory < needed)
        return EFV_FAIL(context, EFV_ERROR_MEMORY,
                        "the classifier needs %.3g MB for %zu vectors of %zu entries, and %.3g MB "
                        "are left for it; allow more memory",
                        (double)needed / 1e6, all->count, all->layout->dimension,
                        (double)memory / 1e6);
    return EFV_OK;
}

efv_status efv_svm_train(efv_context *context, const efv_svm_settings *settings,
                         const efv_store *store, const efv_labels *labels, size_t memory,
                         float *weights, float *biases, double *c) {
    EFV_SCOPE(context);
    if (labels->count == 0 || labels->class_count == 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "there is nothing to train the classifier on");
    training t = {.weights = weights, .biases = biases};
    EFV_TRY(efv_team_least(context, &memory));
    EFV_TRY(efv_subset_all(context, store, labels, &t.all));
    EFV_TRY(check_request(context, settings->c, &t.all, memory));
    t.memory = memory - efv_subset_memory(&t.all);

    /* Beyond these limits C changes no prediction, and floats could not hold the coefficients. */
    const double square = t.all.unit * t.all.unit, own_c = settings->c * square;
    const size_t classes = efv_classes_to_solve(labels), dimension = t.all.layout->dimension;
    t.problems = (efv_problems){.subset = &t.all,
                                .count = classes,
                                .classes = classes,
                                .c = isnan(own_c) ? NAN : fmin(fmax(own_c, 1e-12), 1e12),
                                .least_squares = settings->loss == EFV_LOSS_SQUARED,
                                .max_passes = MAX_PASSES,
                                .seed = settings->seed};
    EFV_SCRATCH_ZEROED(context, t.unfinished, classes);
    EFV_TRY(train(context, &t));
    *c = t.problems.c == own_c ? settings->c : t.problems.c / square;

    if (count_unfinished(&t))
        efv_notice(context,
                   "the SVM ran out of iterations for %zu of %zu classes with C = %g, so it may be "
                   "less accurate than it could be; a smaller C converges faster",
                   count_unfinished(&t) * labels->class_count / classes, labels->class_count, *c);
    if (classes < labels->class_count) {
        biases[1] = -biases[0];
        for (size_t j = 0; j < dimension; j++)
            weights[dimension + j] = -weights[j];
    }
    return EFV_OK;
}

void efv_linear_scores(efv_isa isa, const float *weights, size_t classes, size_t dimension,
                       const float *vector, float *scores) {
    for (size_t i = 0; i < classes; i++)
        scores[i] = efv_svm_kernels_for(isa)->dot(weights + i * dimension, vector, dimension);
}
