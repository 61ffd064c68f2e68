/* A mixture of one exponential family (eq. 7): p(x) = sum_k w_k p(x; eta_k), and how one is made.
 */
#pragma once

#include "family/family.h"
#include "kernel/pass.h"

/* NaN stands for the family's default. */
typedef struct efv_mixture_settings {
    size_t family, components;
    bool hard;            /* a vocabulary for VLAD or bags of words: k-means, for Gaussians */
    double floor;         /* of a variance or mean, relative to the data's; of a probability */
    double smoothing;     /* Dirichlet: the uniform share; Wishart: the relative ridge */
    double concentration; /* Dirichlet: the cap on the sum of alpha */
    double degrees;       /* Wishart: n; by default, estimated at the start */
    bool density;         /* fit for likelihood and clusters rather than for vectors; see start.h */
    size_t fidelity;      /* an efv_fidelity */
    size_t starts;        /* how many to choose the best of; 0 or SIZE_MAX leaves that to start.c */
} efv_mixture_settings;

static inline const efv_family *efv_family_for(const efv_mixture_settings *settings) {
    const efv_family *listed = efv_family_at(settings->family);
    return settings->hard && listed->hard ? listed->hard : listed;
}

static inline bool efv_has_density_floor(const efv_mixture_settings *settings) {
    return settings->density && isnan(settings->floor) &&
           efv_family_for(settings)->density_floor > 0;
}

enum { EFV_MIXTURE_ARRAYS = 10 };

/* Threads may share a const mixture. */
typedef struct efv_mixture {
    const efv_family *family;
    efv_hyper hyper;
    size_t components;
    bool hard;
    efv_fidelity fidelity;
    double *weights, *parameters[2];
    efv_named_array arrays[EFV_MIXTURE_ARRAYS];
    size_t array_count;

    /* Set by efv_mixture_complete. */
    double *eta, *expected; /* K x q; the second is E[T] */
    double *bias;
    bool referenced; /* hyper.reference is not all zero */
    bool searching;  /* nor is hyper.search_floor */
    efv_pass *pass;

    double values[]; /* behind all the pointers */
} efv_mixture;

void efv_mixture_free(efv_mixture *mixture);
EFV_DEFINE_OWNED(efv_mixture)

/* "weights", the family's parameters by their usual names, and the hyperparameters, which restore
 * the mixture to the bit. All are contiguous float64. An imported mixture lacks those from here. */
#define EFV_FIRST_FITTED_ARRAY "frame_spread"
const efv_named_array *efv_mixture_arrays(const efv_mixture *mixture, size_t *count);

static inline size_t efv_mixture_free_parameters(const efv_mixture *mixture) {
    return mixture->components * (1 + mixture->hyper.q) - 1;
}

static inline size_t efv_parameter_length(const efv_hyper *hyper) {
    return hyper->side ? hyper->side * hyper->side : hyper->dimension;
}

static inline efv_component efv_component_of(const efv_mixture *mixture, size_t k) {
    const size_t first = k * efv_parameter_length(&mixture->hyper);
    return (efv_component){mixture->parameters[0] + first,
                           mixture->parameters[1] ? mixture->parameters[1] + first : NULL};
}

/* A mixture is made in three steps: a blank; its hyperparameters, by efv_mixture_calibrate or by
 * setting the origin and spread and calling efv_mixture_set_lift; and its weights and parameters,
 * which efv_mixture_complete checks and packs. efv_mixture_like copies the first two. */
efv_status efv_mixture_blank(efv_context *context, const efv_mixture_settings *settings,
                             size_t dimension, size_t side, efv_mixture **mixture);
efv_status efv_mixture_calibrate(efv_context *context, efv_mixture *mixture,
                                 const efv_moments *moments);
efv_status efv_mixture_set_lift(efv_context *context, efv_mixture *mixture);
efv_status efv_mixture_like(efv_context *context, const efv_mixture *model, efv_mixture **mixture);
efv_status efv_mixture_complete(efv_context *context, efv_mixture *mixture);

/* Returns `failure` if a hyperparameter is out of its range. */
efv_status efv_mixture_check(efv_context *context, const efv_mixture *mixture, efv_status failure);
efv_status efv_refuse_component(efv_context *context, const efv_mixture *mixture, size_t k);
