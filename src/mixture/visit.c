#include "mixture/visit.h"

#include "base/parallel.h"

typedef struct visit_job {
    efv_visitor *visit;
    void *job;
    size_t count, chunk, dimension;
} visit_job;

static efv_status visit_chunk(efv_context *context, size_t index, void *argument) {
    const visit_job *job = argument;
    double *work;
    EFV_SCRATCH(context, work, 2 * efv_work_length(job->dimension));
    for (size_t i = index * job->chunk; i < EFV_MIN((index + 1) * job->chunk, job->count); i++)
        job->visit(job->job, i, work);
    return EFV_OK;
}

efv_status efv_visit(efv_context *context, size_t count, size_t cost, size_t dimension,
                     efv_visitor *visit, void *job) {
    const size_t worth_a_thread = 1 << 15;
    visit_job visits = {visit, job, count, efv_divide_up(worth_a_thread, cost), dimension};
    return efv_parallel_for(context, efv_divide_up(count, visits.chunk), visit_chunk, &visits);
}
