#include "mixture/start.h"

#include "mixture/em.h"
#include "mixture/kmeans.h"
#include "mixture/visit.h"

enum { ROWS_PER_COMPONENT = 192, LEAST_ROWS = 4096, MOST_VALUES = 1 << 22, WARM_UP_STEPS = 8 };

size_t efv_mixture_start_size(size_t components, size_t dimension) {
    const size_t ample = EFV_MAX(ROWS_PER_COMPONENT * components, LEAST_ROWS);
    const size_t affordable = MOST_VALUES / EFV_MAX(dimension, 1);
    return EFV_MAX(EFV_MIN(ample, affordable), 4 * components);
}

/* The median of a column's values above zero, from a few hundred of them. */
static double positive_median(const efv_rows *rows, size_t column, double *values) {
    size_t count = 0;
    for (size_t row = 0; row < rows->count; row++) {
        values[count] = efv_row_value(rows, row, column);
        count += values[count] > 0;
    }
    const size_t kept = EFV_MIN(count, 511);
    for (size_t i = 0; i < kept; i++)
        values[i] = values[i * count / kept];
    return efv_median(values, kept);
}

/* Welford's updates, which give a constant column a variance of exactly zero. */
static efv_status survey(efv_context *context, const efv_hyper *hyper, const efv_rows *rows,
                         efv_moments *moments) {
    const size_t variables = hyper->variables;
    double *x;
    EFV_SCRATCH_ZEROED(context, moments->mean, variables);
    EFV_SCRATCH_ZEROED(context, moments->variance, variables);
    EFV_SCRATCH_ZEROED(context, moments->least, variables);
    EFV_SCRATCH(context, x, EFV_MAX(rows->dimension, rows->count));
    for (size_t row = 0; row < rows->count; row++) {
        efv_read_row(rows, row, x);
        const double share = 1 / ((double)row + 1);
        for (size_t v = 0; v < variables; v++) {
            const double value = x[efv_variable_column(hyper, v)], step = value - moments->mean[v];
            moments->mean[v] += share * step;
            moments->variance[v] += step * (value - moments->mean[v]);
            moments->least[v] = row && moments->least[v] < value ? moments->least[v] : value;
        }
    }
    for (size_t v = 0; v < variables; v++) {
        moments->variance[v] /= (double)rows->count;
        /* Values whose squares underflow must not pass for a constant. */
        if (moments->variance[v] == 0 && moments->mean[v] > moments->least[v])
            moments->variance[v] = DBL_MIN;
        if (hyper->side)
            moments->mean[v] = positive_median(rows, efv_variable_column(hyper, v), x);
    }
    return EFV_OK;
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
        const double deviation = sqrt(hyper->spread[d]);
        factors[d] = mixture->family->metric ? 1 / deviation
                     : shared                ? 1 / sqrt(hyper->spread[0])
                                             : clumping(rows, d, deviation) / deviation;
    }
}

typedef struct embedding {
    const efv_mixture *mixture;
    const efv_rows *rows;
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
static efv_status cluster(efv_context *context, efv_mixture *mixture, const efv_rows *rows,
                          uint64_t seed, int32_t *labels) {
    EFV_SCOPE(context);
    const efv_family *family = mixture->family;
    const size_t dimension = rows->dimension;
    embedding job = {.mixture = mixture, .rows = rows};
    EFV_SCRATCH(context, job.factors, dimension);
    EFV_SCRATCH(context, job.points, efv_product(rows->count, dimension));
    if (!family->embed)
        weigh_columns(mixture, rows, job.factors);
    EFV_TRY(efv_visit(context, rows->count, dimension, dimension, embed_row, &job));
    const efv_rows points = efv_rows_packed(job.points, EFV_ROWS_FLOAT, rows->count, dimension);
    double inertia;
    EFV_TRY(efv_kmeans(context, &points, mixture->components, seed, labels, &inertia));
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

static efv_status first_mixture(efv_context *context, efv_mixture *blank, const efv_rows *subset,
                                bool default_floor, uint64_t seed, efv_mixture **mixture) {
    EFV_SCOPE(context);
    const efv_family *family = blank->family;
    efv_hyper *hyper = &blank->hyper;
    efv_moments moments;
    efv_rows rows;
    EFV_TRY(survey(context, hyper, subset, &moments));
    EFV_TRY(efv_mixture_calibrate(context, blank, &moments));
    EFV_TRY(efv_prepare_rows(context, blank, subset, &rows));

    int32_t *labels;
    double *weights, *t;
    EFV_SCRATCH(context, labels, rows.count);
    EFV_SCRATCH_ZEROED(context, weights, blank->components);
    EFV_SCRATCH(context, t, blank->components * hyper->q);
    EFV_TRY(cluster(context, blank, &rows, efv_hash(seed, 0), labels));
    if (family->prototype)
        from_prototypes(blank, &rows, labels, efv_hash(seed, 1), weights, t);
    else
        EFV_TRY(from_means(context, blank, &rows, labels, weights, t));
    /* Only the default floor adapts, and not to clusters that are tight for lack of rows. */
    if (family->tighten && default_floor && rows.count >= 8 * blank->components &&
        family->tighten(hyper, blank->components, weights, t)) {
        EFV_TRY(efv_mixture_set_lift(context, blank));
        EFV_TRY(from_means(context, blank, &rows, labels, weights, t));
    }
    return efv_mixture_refit(context, blank, weights, t, 0.5 / (double)rows.count, &rows, labels,
                             efv_hash(seed, 2), mixture, &(bool){false});
}

efv_status efv_mixture_start(efv_context *context, const efv_mixture_settings *settings,
                             const efv_rows *subset, uint64_t seed, efv_mixture **mixture) {
    if (subset->count < settings->components)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "%zu components need at least as many descriptors, but there are %zu; use "
                        "fewer components or more data",
                        settings->components, subset->count);
    EFV_SCOPE(context);
    efv_rows rows;
    EFV_TRY(efv_validate_rows(context, efv_family_for(settings), subset, 0, &rows));
    EFV_OWNED(efv_mixture) blank = NULL;
    EFV_OWNED(efv_mixture) current = NULL;
    EFV_TRY(efv_mixture_blank(context, settings, rows.dimension, rows.side, &blank));
    EFV_TRY(efv_mixture_check(context, blank, EFV_ERROR_USAGE));
    EFV_TRY(first_mixture(context, blank, &rows, isnan(settings->floor), seed, &current));

    const efv_em em = {SIZE_MAX, .tolerance = 1e-3, .seed = efv_hash(seed, 3), .rows = &rows};
    for (efv_em_state state = EFV_EM_START; !state.finished && state.iterations < WARM_UP_STEPS;)
        EFV_TRY(efv_em_step(context, &em, &current, &state));
    *mixture = EFV_TAKE(current);
    return EFV_OK;
}
