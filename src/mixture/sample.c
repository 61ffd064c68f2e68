/* Drawing rows from a mixture: a component by its weight, and then a row from that. */
#include "family/draw.h"
#include "mixture/expect.h"
#include "mixture/visit.h"

typedef struct sample_job {
    const efv_mixture *mixture;
    const double *cumulative;
    size_t count;
    uint64_t seed;
    double *rows;
    int32_t *components;
} sample_job;

enum { SAMPLED_TOGETHER = 32 };

/* Choosing the components first lets the processor overlap the searches. */
static void sample_rows(void *argument, size_t batch, double *work) {
    const sample_job *job = argument;
    const efv_mixture *mixture = job->mixture;
    const size_t first = batch * SAMPLED_TOGETHER, length = efv_parameter_length(&mixture->hyper);
    const size_t count = EFV_MIN((size_t)SAMPLED_TOGETHER, job->count - first);
    efv_random randoms[SAMPLED_TOGETHER];
    size_t chosen[SAMPLED_TOGETHER];
    for (size_t i = 0; i < count; i++) {
        randoms[i] = (efv_random){efv_hash(job->seed, first + i), 0};
        chosen[i] = efv_draw_index(&randoms[i], job->cumulative, mixture->components);
        if (job->components)
            job->components[first + i] = (int32_t)chosen[i];
    }
    for (size_t i = 0; i < count; i++)
        mixture->family->sample(&mixture->hyper, efv_component_of(mixture, chosen[i]), &randoms[i],
                                job->rows + (first + i) * length, work);
}

efv_status efv_mixture_sample(efv_context *context, const efv_mixture *mixture, size_t count,
                              uint64_t seed, double *rows, int32_t *components) {
    EFV_SCOPE(context);
    double *cumulative;
    EFV_SCRATCH(context, cumulative, mixture->components);
    for (size_t k = 0; k < mixture->components; k++)
        cumulative[k] = (k ? cumulative[k - 1] : 0) + mixture->weights[k];
    sample_job job = {mixture, cumulative, count, seed, rows, components};
    const size_t dimension = mixture->hyper.dimension;
    return efv_visit(context, efv_divide_up(count, SAMPLED_TOGETHER), SAMPLED_TOGETHER * dimension,
                     dimension, sample_rows, &job);
}
