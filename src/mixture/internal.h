/* What the files of this folder share. */
#pragma once

#include "family/family.h"
#include "mixture/mixture.h"

enum { EFV_MIXTURE_ARRAYS = 10 };

struct efv_mixture {
    const efv_family *family;
    efv_frame frame;
    size_t components;
    bool hard;
    double *weights, *parameters[2];
    efv_named_array arrays[EFV_MIXTURE_ARRAYS];
    size_t array_count;

    /* Set by efv_mixture_complete. */
    double *eta, *expected; /* K x q; the second is E[T] */
    double *bias;
    bool referenced; /* the frame has a reference other than zero */
    efv_pass *pass;

    double values[]; /* behind all the pointers */
};

static inline size_t efv_parameter_length(const efv_frame *frame) {
    return frame->side ? frame->side * frame->side : frame->dimension;
}

static inline efv_component efv_component_of(const efv_mixture *mixture, size_t k) {
    const size_t first = k * efv_parameter_length(&mixture->frame);
    return (efv_component){mixture->parameters[0] + first,
                           mixture->parameters[1] ? mixture->parameters[1] + first : NULL};
}

/* A mixture is made in three steps: a blank; its frame, by efv_frame_calibrate or by setting the
 * origin and spread and calling efv_frame_place; and its weights and parameters, which
 * efv_mixture_complete checks and packs. */
efv_status efv_mixture_blank(efv_context *context, const efv_mixture_settings *settings,
                             size_t dimension, size_t side, efv_mixture **mixture);
/* The first two steps, from another mixture. */
efv_status efv_mixture_like(efv_context *context, const efv_mixture *model, efv_mixture **mixture);
efv_status efv_mixture_complete(efv_context *context, efv_mixture *mixture);

efv_status efv_family_for(efv_context *context, const efv_mixture_settings *settings,
                          const efv_family **family);
efv_status efv_frame_check(efv_context *context, const efv_mixture *mixture, efv_status failure);
efv_status efv_frame_calibrate(efv_context *context, efv_mixture *mixture,
                               const efv_moments *moments);
efv_status efv_frame_place(efv_context *context, efv_mixture *mixture);
efv_status efv_refuse_component(efv_context *context, const efv_mixture *mixture, size_t k);
void efv_mixture_list_arrays(efv_mixture *mixture);

/* Calls `visit` for each index, on several threads if there is much to do. Each call costs about
 * as much as `cost` logarithms, and may use the 2 efv_work_length(dimension) doubles of `work`. */
typedef void efv_visitor(void *job, size_t index, double *work);
efv_status efv_visit(efv_context *context, size_t count, size_t cost, size_t dimension,
                     efv_visitor *visit, void *job);

void efv_read_row(const efv_rows *rows, size_t index, double *x);
/* Writes T of a row in double precision. */
void efv_lift_row(const efv_mixture *mixture, const efv_rows *rows, size_t index, double *t);

efv_status efv_validate_for(efv_context *context, const efv_family *family, const efv_rows *rows,
                            size_t first_row, efv_rows *admitted);
/* Checks the rows' shape and applies selective smoothing, in the caller's scope. */
efv_status efv_prepare_rows(efv_context *context, const efv_mixture *mixture, const efv_rows *rows,
                            efv_rows *prepared);
/* Fails, naming the row that made a result not finite. */
efv_status efv_blame_rows(efv_context *context, const efv_family *family, const efv_rows *rows);

/* Makes the mixture with these weights and expectations of T (K x q), which it may change. Each
 * component whose weight is below `least` is revived, using the `labels` of the subset's rows. */
efv_status efv_mixture_refit(efv_context *context, const efv_mixture *model, double *weights,
                             double *t, double least, const efv_rows *subset, const int32_t *labels,
                             uint64_t seed, efv_mixture **next, bool *revived);
