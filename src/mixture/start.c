#include "mixture/start.h"

#include "mixture/em.h"
#include "mixture/kmeans.h"
#include "mixture/survey.h"
#include "mixture/visit.h"

enum { ROWS_PER_COMPONENT = 192, LEAST_ROWS = 4096, MOST_VALUES = 1 << 22, WARM_UP_STEPS = 8 };

size_t efv_mixture_start_size(size_t components, size_t dimension) {
    const size_t ample = EFV_MAX(ROWS_PER_COMPONENT * components, LEAST_ROWS);
    const size_t affordable = MOST_VALUES / EFV_MAX(dimension, 1);
    return EFV_MAX(EFV_MIN(ample, affordable), 4 * components);
}

/* Principal components share one unit, and show it by variances that fall steadily. */
static bool like_principal_components(const double *variances, size_t count) {
    if (count < 16 || variances[0] > 1e5 * variances[count / 2])
        return false;
    size_t pairs = 0, falling = 0;
    for (size_t divisor = 2; divisor <= 8; divisor *= 2)
        for (size_t d = count / divisor; d < count; d++, pairs++)
            falling += variances[d] < variances[d - count / divisor];
    return 100 * falling >= 85 * pairs;
}

/* How much more often than under one Gaussian two values of a column nearly agree. Where that is
 * often, its deviation measures the gaps between clusters and not their width. */
static double clumping(const efv_rows *rows, size_t column, double deviation) {
    const double gaussian_rate = 0.0704;
    const size_t pairs = EFV_MIN(2 * rows->count, 1024);
    size_t close = 0;
    for (size_t pair = 0; pair < pairs; pair++) {
        efv_random random = {0, 2 * pair};
        const double a = efv_row_value(rows, efv_random_below(&random, rows->count), column);
        const double b = efv_row_value(rows, efv_random_below(&random, rows->count), column);
        close += a != b && fabs(a - b) < deviation / 8;
    }
    return fmin(fmax((double)close / (double)pairs / gaussian_rate - 0.25, 1), 8);
}

/* For families without an embedding: factors that free the columns of their units. */
static void weigh_columns(const efv_mixture *mixture, const efv_rows *rows, double *factors) {
    const efv_hyper *hyper = &mixture->hyper;
    const bool shared = like_principal_components(hyper->spread, hyper->dimension);
    for (size_t d = 0; d < hyper->dimension; d++) {
        const double deviation = sqrt(hyper->spread[d] + 4 * hyper->search_floor[d]);
        factors[d] = mixture->family->metric ? 1 / deviation
                     : shared                ? 1 / sqrt(hyper->spread[0])
                                             : clumping(rows, d, deviation) / deviation;
    }
}

/* One of the starts of a fit. */
typedef struct attempt {
    const efv_mixture_settings *settings;
    const efv_rows *rows;
    const efv_mixture *blank; /* calibrated */
    const bool *outliers;
    bool cheap; /* EM on all the rows takes only a moment */
    size_t index;
    uint64_t seed;
} attempt;

typedef struct embedding {
    const efv_mixture *mixture;
    const efv_rows *rows;
    const bool *gathered; /* these rows all go to one distant point; may be NULL */
    double *factors;
    float *points;
} embedding;

static void embed_row(void *argument, size_t row, double *x) {
    const embedding *job = argument;
    const efv_hyper *hyper = &job->mixture->hyper;
    const double farthest = 1e12; /* so that float32 holds the squares */
    efv_read_row(job->rows, row, x);
    if (job->mixture->family->embed)
        job->mixture->family->embed(hyper, x);
    else
        for (size_t d = 0; d < hyper->dimension; d++)
            x[d] = (x[d] - hyper->origin[d]) * job->factors[d];
    for (size_t d = 0; job->gathered && job->gathered[row] && d < hyper->dimension; d++)
        x[d] = 1e3;
    for (size_t v = 0; v < hyper->dimension; v++)
        job->points[row * hyper->dimension + v] =
            (float)(fabs(x[v]) < farthest ? x[v] : copysign(farthest, x[v]));
}

static size_t varying_columns(const efv_rows *points) {
    size_t varying = 0;
    for (size_t d = 0; d < points->dimension; d++) {
        size_t row = 1;
        while (row < points->count &&
               fabs(efv_row_value(points, row, d) - efv_row_value(points, 0, d)) < 1e-4)
            row++;
        varying += row < points->count;
    }
    return varying;
}

/* Labels the rows by k-means. Also estimates the degrees of freedom, if they are unknown. */
static efv_status cluster(efv_context *context, const attempt *a, efv_mixture *mixture,
                          const efv_rows *rows, int32_t *labels) {
    EFV_SCOPE(context);
    const efv_family *family = mixture->family;
    const size_t dimension = rows->dimension;
    /* Outliers either share one component, or take as many as k-means gives them. */
    const bool gather = a->index % 2 == 0;
    embedding job = {.mixture = mixture, .rows = rows, .gathered = gather ? a->outliers : NULL};
    EFV_SCRATCH(context, job.factors, dimension);
    EFV_SCRATCH(context, job.points, efv_product(rows->count, dimension));
    if (!family->embed)
        weigh_columns(mixture, rows, job.factors);
    /* k-means would mostly repeat itself, so later starts stress other columns. */
    efv_random random = {efv_hash(a->seed, 4), 0};
    for (size_t d = 0; d < dimension && !family->embed && a->index > 1; d++)
        job.factors[d] *= exp(2 * efv_random_uniform(&random) - 1);
    EFV_TRY(efv_visit(context, rows->count, dimension, dimension, embed_row, &job));
    const efv_rows points = efv_rows_packed(job.points, EFV_ROWS_FLOAT, rows->count, dimension);
    double inertia;
    EFV_TRY(
        efv_kmeans(context, &points, mixture->components, efv_hash(a->seed, 0), labels, &inertia));
    if (!family->degrees || !isnan(mixture->hyper.degrees))
        return EFV_OK;
    const size_t terms = varying_columns(&points) * (rows->count - mixture->components);
    mixture->hyper.degrees =
        family->degrees(&mixture->hyper, terms ? inertia / (double)terms : INFINITY);
    return EFV_OK;
}

static efv_status from_means(efv_context *context, const efv_mixture *blank, const efv_rows *rows,
                             const int32_t *labels, double *weights, double *t) {
    const size_t q = blank->hyper.q;
    double *lifted;
    EFV_SCRATCH(context, lifted, q);
    memset(weights, 0, blank->components * sizeof *weights);
    memset(t, 0, blank->components * q * sizeof *t);
    for (size_t row = 0; row < rows->count; row++) {
        const size_t k = (size_t)labels[row];
        efv_lift_row(blank, rows, row, lifted);
        weights[k]++;
        for (size_t j = 0; j < q; j++)
            t[k * q + j] += lifted[j];
    }
    for (size_t k = 0; k < blank->components; k++) {
        for (size_t j = 0; j < q && weights[k] > 0; j++)
            t[k * q + j] /= weights[k];
        weights[k] /= (double)rows->count;
    }
    return EFV_OK;
}

/* Each prototype is a random row of its cluster, or of all if that is empty. */
static void from_prototypes(const efv_mixture *blank, const efv_rows *rows, const int32_t *labels,
                            uint64_t seed, double *weights, double *t) {
    const size_t q = blank->hyper.q;
    efv_random random = {seed, 0};
    for (size_t row = 0; row < rows->count; row++)
        if (efv_random_uniform(&random) * ++weights[labels[row]] < 1)
            efv_lift_row(blank, rows, row, t + (size_t)labels[row] * q);
    for (size_t k = 0; k < blank->components; k++) {
        if (weights[k] == 0)
            efv_lift_row(blank, rows, efv_random_below(&random, rows->count), t + k * q);
        blank->family->prototype(&blank->hyper, &random, t + k * q);
        weights[k] = 1 / (double)blank->components;
    }
}

/* The least variance that a cluster of at least four rows has in a column, apart from rounding. */
static double tightest_variance(const efv_mixture *blank, size_t rows, const double *weights,
                                const double *t, size_t column) {
    const efv_hyper *hyper = &blank->hyper;
    double least = INFINITY;
    for (size_t k = 0; k < blank->components; k++, t += hyper->q) {
        const double square = t[hyper->dimension + column],
                     variance = square - t[column] * t[column];
        if (weights[k] * (double)rows > 3.5 && variance > 1e-15 * square)
            least = fmin(least, variance);
    }
    return least / (hyper->scale[column] * hyper->scale[column]);
}

/* Suits the default floors to the first clusters, and says whether any spread has fallen. */
static bool adapt_floors(const attempt *a, efv_mixture *blank, const double *weights,
                         const double *t) {
    efv_hyper *hyper = &blank->hyper;
    const size_t rows = a->rows->count;
    const bool density = efv_has_density_floor(a->settings);
    /* A few rows make any cluster tight. */
    bool lowered = blank->family->tighten && isnan(a->settings->floor) && !(density && a->cheap) &&
                   rows >= 8 * blank->components &&
                   blank->family->tighten(hyper, blank->components, weights, t);
    for (size_t d = 0; d < hyper->dimension && density; d++) {
        const double tightest =
            hyper->search_floor[d] > 0 ? INFINITY : tightest_variance(blank, rows, weights, t, d);
        /* EM is slow to settle under a low floor, so a costly fit searches under the usual one. */
        const double usual = hyper->encoding_floor * hyper->spread[d];
        if (!a->cheap && tightest > usual / 10)
            hyper->search_floor[d] = fmax(hyper->search_floor[d], usual);
        if (tightest / 10 < hyper->floor * hyper->spread[d]) {
            hyper->spread[d] = tightest / 10 / hyper->floor;
            lowered = true;
        }
    }
    return lowered;
}

static efv_status first_mixture(efv_context *context, const attempt *a, efv_mixture **mixture) {
    EFV_SCOPE(context);
    EFV_OWNED(efv_mixture) blank = NULL;
    efv_rows rows;
    EFV_TRY(efv_mixture_like(context, a->blank, &blank));
    EFV_TRY(efv_prepare_rows(context, blank, a->rows, &rows));
    const efv_family *family = blank->family;

    int32_t *labels;
    double *weights, *t;
    EFV_SCRATCH(context, labels, rows.count);
    EFV_SCRATCH_ZEROED(context, weights, blank->components);
    EFV_SCRATCH(context, t, blank->components * blank->hyper.q);
    EFV_TRY(cluster(context, a, blank, &rows, labels));
    if (family->prototype)
        from_prototypes(blank, &rows, labels, efv_hash(a->seed, 1), weights, t);
    else
        EFV_TRY(from_means(context, blank, &rows, labels, weights, t));
    if (adapt_floors(a, blank, weights, t)) {
        EFV_TRY(efv_mixture_set_lift(context, blank));
        EFV_TRY(from_means(context, blank, &rows, labels, weights, t));
    }
    return efv_mixture_refit(context, blank, weights, t, 0.5 / (double)rows.count, &rows, labels,
                             efv_hash(a->seed, 2), mixture, &(bool){false});
}

/* Follows the first mixture by up to `steps` steps of EM on the subset. */
static efv_status run_attempt(efv_context *context, const attempt *a, size_t steps,
                              double tolerance, efv_mixture **mixture, double *likelihood) {
    const efv_em em = {SIZE_MAX, tolerance, .seed = efv_hash(a->seed, 3), .rows = a->rows,
                       .warm_up = true};
    efv_em_state state = EFV_EM_START;
    EFV_OWNED(efv_mixture) made = NULL;
    EFV_TRY(first_mixture(context, a, &made));
    while (!state.finished && state.iterations < steps)
        EFV_TRY(efv_em_step(context, &em, &made, &state));
    *likelihood = state.log_likelihood;
    *mixture = EFV_TAKE(made);
    return EFV_OK;
}

/* A component on a single row owes its likelihood to the floor, and so forfeits most of it. */
static double spike_penalty(const efv_mixture *mixture, size_t rows) {
    double penalty = 0;
    for (size_t k = 0; k < mixture->components && mixture->family->density_floor > 0; k++)
        if (mixture->weights[k] * (double)rows < 1.5)
            penalty -= mixture->weights[k] * (double)mixture->hyper.dimension *
                       log(mixture->hyper.floor) / 2;
    return penalty;
}

/* How many starts take no longer than a moment, if EM is to run on `total` rows. */
static size_t affordable_starts(const efv_mixture *blank, size_t total) {
    enum { MOST_STARTS = 10, MOST_WORK = 1 << 25, SOFTMAX_COST = 32 }; /* in multiplications */
    const double work =
        (double)total * (double)(blank->components * (blank->hyper.q + SOFTMAX_COST));
    return (size_t)fmin(fmax(MOST_WORK / work, 1), MOST_STARTS);
}

efv_status efv_mixture_start(efv_context *context, const efv_start *start, efv_mixture **mixture,
                             double *likelihood) {
    const efv_mixture_settings *settings = start->settings;
    const efv_rows *subset = &start->subset;
    if (subset->count < settings->components)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%zu components need at least as many descriptors, but there are %zu; use "
                        "fewer components or more data",
                        settings->components, subset->count);
    EFV_SCOPE(context);
    efv_rows rows;
    bool *outliers;
    EFV_OWNED(efv_mixture) blank = NULL;
    EFV_TRY(efv_validate_rows(context, efv_family_for(settings), subset, 0, &rows));
    EFV_TRY(efv_mixture_blank(context, settings, rows.dimension, rows.side, &blank));
    EFV_TRY(efv_mixture_check(context, blank, EFV_ERROR_USAGE));
    EFV_SCRATCH_ZEROED(context, outliers, rows.count);
    EFV_TRY(efv_survey_rows(context, settings, &rows, blank, outliers));

    size_t starts = settings->density ? affordable_starts(blank, start->total) : 1;
    attempt a = {settings, &rows, blank, outliers, starts > 1, 0, start->seed};
    if (settings->density && memchr(outliers, true, rows.count))
        starts = EFV_MAX(starts, 2);
    if (settings->starts && settings->starts != SIZE_MAX)
        starts = settings->starts;
    if (starts == 1)
        return run_attempt(context, &a, WARM_UP_STEPS, 1e-3, mixture, likelihood);

    /* Starts are told apart only near their optima, but a low limit on EM still holds them back. */
    const size_t steps = WARM_UP_STEPS + (a.cheap ? EFV_MIN(start->iterations, 100) / 4 : 0);
    EFV_OWNED(efv_mixture) best = NULL;
    for (double highest = NAN; a.index < starts; a.seed = efv_hash(start->seed, 4 + ++a.index)) {
        EFV_OWNED(efv_mixture) trial = NULL;
        double own;
        EFV_TRY(run_attempt(context, &a, steps, 1e-4, &trial, &own));
        blank->hyper.degrees = trial->hyper.degrees; /* likelihoods compare only under one log h */
        const double merit = own - spike_penalty(trial, rows.count);
        if (isnan(highest) || merit > highest + 1e-4) {
            efv_mixture_free(best);
            best = EFV_TAKE(trial);
            highest = merit;
            *likelihood = own;
        }
    }
    *mixture = EFV_TAKE(best);
    return EFV_OK;
}
