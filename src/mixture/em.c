#include "mixture/em.h"

/* Near an optimum EM creeps along one direction, and any multiple of its step below 2 converges. */
static const double LONG_STEP = 1.8, CREEPING_GAIN = 0.1;
enum { PLAIN_STEPS_FIRST = 10 };

efv_status efv_em_step(efv_context *context, const efv_em *em, efv_mixture **mixture,
                       efv_em_state *state) {
    EFV_SCOPE(context);
    double *statistics;
    EFV_SCRATCH_ZEROED(context, statistics, efv_mixture_statistics_length(*mixture));
    EFV_TRY(em->expect
                ? em->expect(context, *mixture, statistics, em->data)
                : efv_mixture_accumulate(context, *mixture, EFV_ASSIGN_FIT, em->rows, statistics));
    const double previous = em->online_share > 0 ? NAN : state->log_likelihood;
    state->log_likelihood = efv_mixture_mean_log_likelihood(*mixture, statistics);
    const double gain = state->log_likelihood - previous;
    state->converged = fabs(gain) < em->tolerance;
    state->finished = state->converged || state->iterations >= em->max_iterations;
    if (state->finished && (em->warm_up || !(*mixture)->searching))
        return EFV_OK;
    if (state->finished)
        memset((*mixture)->hyper.search_floor, 0, (*mixture)->hyper.variables * sizeof(double));

    const uint64_t seed = efv_hash(em->seed, state->iterations);
    efv_mixture *next;
    bool revived;
    efv_status status = EFV_ERROR_INPUT;
    if (!state->finished && state->iterations >= PLAIN_STEPS_FIRST && !(*mixture)->hard &&
        gain > 0 && gain < CREEPING_GAIN)
        status = efv_mixture_maximise(context, *mixture, statistics, LONG_STEP, em->rows, seed,
                                      &next, &revived);
    if (status == EFV_ERROR_INPUT) /* also where a long step has left the family */
        status = efv_mixture_maximise(context, *mixture, statistics,
                                      em->online_share > 0 ? em->online_share : 1, em->rows, seed,
                                      &next, &revived);
    EFV_TRY(status);
    efv_mixture_free(*mixture);
    *mixture = next;
    state->iterations += !state->finished;
    if (revived && !state->finished &&
        em->online_share == 0) /* the next gain would say nothing of convergence */
        state->log_likelihood = NAN;
    return EFV_OK;
}
