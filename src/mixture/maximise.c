/* w_k = S0_k / N (eq. 10) and eta_k = H(S1_k / S0_k) (eq. 9), where H is the family's `refit`. */
#include "mixture/maximise.h"

#include "mixture/visit.h"

/* The subset's rows that have one label. */
typedef struct cluster {
    size_t count, first;
    bool varied; /* some of them differ */
} cluster;

static void find_clusters(const efv_rows *subset, const int32_t *labels, cluster *clusters) {
    const size_t size = efv_row_size(subset->type, subset->dimension);
    for (size_t row = 0; row < subset->count; row++) {
        cluster *c = &clusters[labels[row]];
        c->first = c->count++ ? c->first : row;
        c->varied = c->varied || memcmp(efv_row(subset, c->first), efv_row(subset, row), size) != 0;
    }
}

/* The heaviest component that is worth splitting or, if there is none, the heaviest. */
static size_t choose_donor(size_t components, const double *weights, const cluster *clusters,
                           double least) {
    size_t donor = 0;
    double best = 0;
    for (size_t k = 0; k < components; k++) {
        const double merit = weights[k] + (clusters[k].varied && weights[k] >= 2 * least);
        if (merit > best) {
            best = merit;
            donor = k;
        }
    }
    return donor;
}

/* An empty component takes half of a donor, and moves a tenth of the way to one of its rows. With
 * fewer distinct rows than components it becomes the donor's twin, which changes no likelihood. */
static efv_status revive(efv_context *context, const efv_mixture *model, double *weights, double *t,
                         double least, const efv_rows *subset, const int32_t *labels, uint64_t seed,
                         bool *revived) {
    EFV_SCOPE(context);
    const size_t components = model->components, q = model->hyper.q;
    cluster *clusters;
    bool *empty;
    EFV_SCRATCH_ZEROED(context, clusters, components);
    EFV_SCRATCH(context, empty, components);
    find_clusters(subset, labels, clusters);
    for (size_t k = 0; k < components; k++) {
        empty[k] = weights[k] < least;
        weights[k] = empty[k] ? 0 : weights[k];
    }
    efv_random random = {seed, 0};
    for (size_t k = 0; k < components; k++) {
        if (!empty[k])
            continue;
        EFV_TRY(efv_check_cancelled(context));
        clusters[k].varied = false;
        const size_t donor = choose_donor(components, weights, clusters, least);
        weights[k] = weights[donor] /= 2;
        if (!clusters[donor].varied) {
            memcpy(t + k * q, t + donor * q, q * sizeof *t);
            continue;
        }
        size_t row = clusters[donor].first;
        for (size_t left = efv_random_below(&random, clusters[donor].count); left > 0;)
            left -= (size_t)labels[++row] == donor;
        efv_lift_row(model, subset, row, t + k * q);
        for (size_t j = 0; j < q; j++)
            t[k * q + j] = 0.9 * t[donor * q + j] + 0.1 * t[k * q + j];
        *revived = true;
    }
    return EFV_OK;
}

static bool any_below(const double *weights, size_t count, double least) {
    for (size_t k = 0; k < count; k++)
        if (weights[k] < least)
            return true;
    return false;
}

typedef struct refit_job {
    efv_mixture *mixture;
    const double *t;
} refit_job;

static void refit_component(void *argument, size_t k, double *work) {
    const refit_job *job = argument;
    const efv_hyper *hyper = &job->mixture->hyper;
    job->mixture->family->refit(hyper, job->t + k * hyper->q, efv_component_of(job->mixture, k),
                                work);
}

efv_status efv_mixture_refit(efv_context *context, const efv_mixture *model, double *weights,
                             double *t, double least, const efv_rows *subset, const int32_t *labels,
                             uint64_t seed, efv_mixture **next, bool *revived) {
    const size_t components = model->components, dimension = model->hyper.dimension;
    *revived = false;
    if (any_below(weights, components, least))
        EFV_TRY(revive(context, model, weights, t, least, subset, labels, seed, revived));

    EFV_OWNED(efv_mixture) made = NULL;
    EFV_TRY(efv_mixture_like(context, model, &made));
    double sum = 0;
    for (size_t k = 0; k < components; k++)
        sum += weights[k];
    for (size_t k = 0; k < components; k++)
        made->weights[k] = weights[k] / sum;
    const size_t cost = model->family->couple ? 16 * dimension : dimension;
    EFV_TRY(
        efv_visit(context, components, cost, dimension, refit_component, &(refit_job){made, t}));
    EFV_TRY(efv_mixture_complete(context, made));
    *next = EFV_TAKE(made);
    return EFV_OK;
}

/* Whether a component is well supported and hardly moving, so that a longer step is safe. */
static bool is_settled(const efv_mixture *mixture, size_t k, double s0, double count) {
    return s0 >= 30 && fabs(s0 - count * mixture->weights[k]) < 0.05 * s0;
}

efv_status efv_mixture_maximise(efv_context *context, const efv_mixture *mixture,
                                const double *statistics, double share, const efv_rows *subset,
                                uint64_t seed, efv_mixture **next, bool *revived) {
    const size_t components = mixture->components, q = mixture->hyper.q;
    const double count = statistics[EFV_STATISTIC_COUNT];
    if (!(count > 0 && share > 0 && share < 2))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "a step of EM needs at least one descriptor");
    EFV_SCOPE(context);
    const double *s0 = statistics + EFV_STATISTIC_S0, *s1 = s0 + components;
    double *weights, *t;
    EFV_SCRATCH(context, weights, components);
    EFV_SCRATCH(context, t, components * q);
    for (size_t k = 0; k < components; k++) {
        const double own_share = share > 1 && !is_settled(mixture, k, s0[k], count) ? 1 : share;
        const double kept = (1 - own_share) * mixture->weights[k];
        weights[k] = kept + own_share * s0[k] / count;
        if (!(weights[k] > 0))
            continue;
        const double of_old = kept / weights[k], of_new = own_share / count / weights[k];
        for (size_t j = k * q; j < (k + 1) * q; j++)
            t[j] = of_old * mixture->expected[j] + of_new * s1[j];
    }

    /* A component is empty below half a row, so that it may hold exactly one. Online, a rare one
     * may be absent from a small batch by chance, so the limit is lower. */
    const double rows = share < 1 ? fmax(count / share, 1e3 * (double)components) : count;
    const double least = 0.5 / fmax(rows, (double)components);
    efv_rows prepared = {0};
    int32_t *labels = NULL;
    if (subset && subset->count && any_below(weights, components, least)) {
        EFV_SCRATCH(context, labels, subset->count);
        EFV_TRY(efv_prepare_rows(context, mixture, subset, &prepared));
        EFV_TRY(efv_mixture_assign(context, mixture, &prepared, NULL, labels, NULL));
    }
    return efv_mixture_refit(context, mixture, weights, t, least, &prepared, labels, seed, next,
                             revived);
}
