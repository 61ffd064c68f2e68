/* An exponential family (eq. 8): log p(x) = log h(x) + <eta, T(x)> - psi(eta). Each is one record.
 *
 * Parameters are held in the data's units, as users know them. T, eta and the normalisers are in
 * the units of the lift, which keeps float32 away from cancellation and overflow. */
#pragma once

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "family/screen.h"
#include "kernel/logits.h"

/* The hyperparameters of a mixture: what its components share. They are fixed when EM starts. */
typedef struct efv_hyper {
    size_t dimension, side; /* as in efv_rows */
    size_t variables;       /* the dimension, or a matrix's side */
    size_t q;               /* the length of T */
    double floor, smoothing, concentration, degrees;
    double encoding_floor;   /* a density's variances count as at least this in the normaliser */
    double selective;        /* 1 if only the rows that need it are smoothed, and otherwise 0 */
    double *origin, *spread; /* of each variable in training; floors are relative to the spread */
    double *search_floor; /* of each variable, in its units: a further floor until EM's last step */

    /* The rest follows from the above. */
    double *centre, *scale; /* of the lift */
    double *reference;      /* a part of eta that all components share, kept out of the pass */
} efv_hyper;

/* Doubles in every `work` argument below. */
static inline size_t efv_work_length(size_t dimension) { return 8 * dimension; }

/* Each parameter has D entries, or side x side. Only the Gaussian has a second. */
typedef struct efv_component {
    double *first, *second;
} efv_component;

/* Of each variable, in the training data or under an imported mixture. The variables of a matrix
 * are its diagonal entries, and their `mean` in training is the median of those above zero. */
typedef struct efv_moments {
    double *mean, *variance, *least;
} efv_moments;

/* L r: add `cross` times the first-order entries of r to the second-order ones (for a quadratic
 * lift), multiply by `scale`, and apply the family's `couple` (for the block normaliser). */
typedef struct efv_normalizer {
    double *cross, *scale, *coupling;
} efv_normalizer;

static inline size_t efv_coupling_length(const efv_hyper *hyper) {
    return hyper->side ? hyper->side * hyper->side : hyper->dimension + 1;
}

typedef enum efv_verdict {
    EFV_ROW_FINE,
    EFV_ROW_CORRECTED, /* it was off by rounding, and has been corrected in place */
    EFV_ROW_OUTSIDE    /* the context's message says why */
} efv_verdict;

typedef struct efv_family {
    const char *name;
    const char *parameters[2];
    const char *requirement; /* of the parameters, for messages */
    efv_lift_kind lift;
    double smoothing;     /* the default */
    double density_floor; /* if not zero, the default floor of a density, which has search floors */
    bool matrix, binary;  /* rows are symmetric matrices; rows are held as bits */
    bool real;            /* rows may hold any real numbers, such as those of a PCA */
    bool smoothed, concentrated;   /* it follows the settings "smoothing" and "concentration" */
    bool metric;                   /* distances are measured in units of the spread */
    const struct efv_family *hard; /* stands in for this one under hard assignment, or NULL */

    /* The support: a range for each value and, where `inspect` is set, a condition on the row.
     * `screen` quickly finds the first row that may break either; the default checks the range. */
    efv_interval range;
    const char *support; /* in words, if the range is not all finite numbers */
    int narrowness;      /* of the families that take some rows, a message suggests the narrowest */
    size_t (*screen)(const efv_screens *screens, const efv_rows *rows, double *work);
    efv_verdict (*inspect)(efv_context *context, const efv_rows *rows, double *x, double *work);

    /* Sets the origin and spread, which start as zeros. A spread may stay zero. May be NULL. */
    void (*calibrate)(efv_hyper *hyper, const efv_moments *moments);
    /* Sets the centre, scale and reference, which start as zeros, ones and zeros. May be NULL. */
    void (*set_lift)(efv_hyper *hyper);
    /* Moves a row with a zero inside the support, under selective smoothing. May be NULL. */
    void (*smooth)(const efv_hyper *hyper, double *x);

    /* Writes eta less the reference, and E[T]. Returns the logit's constant, such that
     * log p = log h + <eta, T> + constant in the data's units; not finite for bad parameters. */
    double (*natural)(const efv_hyper *hyper, efv_component component, double *eta, double *mean,
                      double *work);
    /* The M-step H (eq. 9), with floors: the member whose E[T] is t. */
    void (*refit)(const efv_hyper *hyper, const double *t, efv_component component, double *work);
    /* May be NULL for zero. */
    double (*log_h)(const efv_hyper *hyper, const double *x, double *work);
    /* The mean of a variable. If NULL, that is the first parameter. A second is the variance. */
    double (*mean)(const efv_hyper *hyper, efv_component component, size_t variable);
    /* Moves imported parameters off the boundary of their range. May be NULL. */
    void (*floor_imported)(const efv_hyper *hyper, efv_component component);
    /* Writes D numbers, or side x side. */
    void (*sample)(const efv_hyper *hyper, efv_component component, efv_random *random, double *x,
                   double *work);

    void (*normalizer)(const efv_hyper *hyper, efv_component component, bool block,
                       efv_normalizer normalizer, double *work);
    /* The part of L that is not diagonal, or its transpose, in place. May be NULL. */
    void (*couple)(const efv_hyper *hyper, const double *coupling, bool transposed, double *r,
                   double *work);

    /* Moves a row to the space in which k-means finds a start. If NULL, it is only scaled. */
    void (*embed)(const efv_hyper *hyper, double *x);
    /* If set, a component starts from one row, whose T this turns into its E[T]. */
    void (*prototype)(const efv_hyper *hyper, efv_random *random, double *t);
    /* Lowers the spread of a variable whose first clusters, with these weights and expectations of
     * T, are far narrower or lower than the data. Says whether it did. May be NULL. */
    bool (*tighten)(efv_hyper *hyper, size_t components, const double *weights, const double *t);
    /* Estimates the degrees of freedom from the embedding's variance within clusters. May be NULL.
     */
    double (*degrees)(const efv_hyper *hyper, double variance);
} efv_family;

extern const efv_family efv_gaussian, efv_bernoulli, efv_exponential, efv_poisson, efv_dirichlet,
    efv_wishart;
/* What k-means fits: Gaussians that share one known variance. */
extern const efv_family efv_centroid;

/* NULL past the end. */
const efv_family *efv_family_at(size_t index);
size_t efv_family_number(const efv_family *family);

/* The number of the first family that takes matrices, or else bits, or else any real rows. */
size_t efv_family_taking(bool matrices, bool bits);

/* Where entry (i, j), i <= j, lies in an upper triangle. */
static inline size_t efv_triangle_index(size_t side, size_t i, size_t j) {
    return i * side - i * (i + 1) / 2 + j;
}

/* The column that holds a variable. */
static inline size_t efv_variable_column(const efv_hyper *hyper, size_t variable) {
    return hyper->side ? efv_triangle_index(hyper->side, variable, variable) : variable;
}

/* A power of two that brings `size` to between 1 and 2, and so scales without rounding. */
static inline double efv_unit_scale(double size) { return ldexp(1, -ilogb(size)); }

double efv_log_gamma(double x);

/* The rest is shared by several records. This holds a column's spread to 100 times the least mean
 * of a cluster, but not below `lowest`. */
bool efv_tighten_mean(efv_hyper *hyper, size_t components, const double *weights, const double *t,
                      size_t column, double lowest);
void efv_standardising_lift(efv_hyper *hyper);
