#include "job/vectors.h"

#include "base/team.h"
#include "job/run.h"
#include "model/encode.h"

/* Groups are kept small, so that threads finish some vectors while the GPU works on others. */
enum { GROUP_ENTRIES = 150000 };

static size_t input_index(const efv_encoding_job *job, size_t item) {
    return job->members ? job->members[item] : item;
}

static float *familiarity_in(const efv_encoding_job *job, float *scores) {
    return job->assessing ? scores + job->model->head->class_count : NULL;
}

static efv_status keep(efv_context *worker, const efv_encoding_job *job, size_t item,
                       const float *vector, const efv_profile *profile) {
    const size_t row = efv_team_place(worker, item);
    EFV_TRY(efv_store_put(worker, job->store, row, vector));
    return efv_store_put_profile(worker, job->store, row, profile);
}

/* An input that is far off fails here, so that it is taken again by itself and named. */
static efv_status score_member(efv_context *worker, const efv_encoding_job *job,
                               const float *vector, const efv_profile *profile, float *scores) {
    const efv_head *head = job->model->head;
    if (efv_bounds_judge(&head->bounds, profile))
        return EFV_ERROR_INPUT;
    head->kind->apply(head, job->model->isa, vector, scores);
    return job->assessing ? efv_head_familiarity(worker, head, job->model->isa, vector, scores,
                                                 false, familiarity_in(job, scores))
                          : EFV_OK;
}

static efv_status produce(efv_context *worker, size_t item, void *result, void *argument) {
    const efv_encoding_job *job = argument;
    const size_t index = input_index(job, item);
    if (job->scoring)
        return efv_score_input(worker, job->model, &job->inputs[index], index, result,
                               familiarity_in(job, result));
    if (!job->store)
        return efv_encode_input(worker, job->model, &job->inputs[index], index, result, NULL);
    float *vector;
    efv_profile profile;
    EFV_SCRATCH(worker, vector, job->model->dimension);
    EFV_TRY(efv_encode_input(worker, job->model, &job->inputs[index], index, vector, &profile));
    return keep(worker, job, item, vector, &profile);
}

static efv_status produce_group(efv_context *worker, size_t count, const size_t *items,
                                void *const *results, void *argument) {
    const efv_encoding_job *job = argument;
    const efv_model *model = job->model;
    const efv_input *inputs[EFV_MAX_GROUP] = {0};
    float *vectors[EFV_MAX_GROUP] = {0};
    for (size_t i = 0; i < count; i++) {
        inputs[i] = &job->inputs[input_index(job, items[i])];
        vectors[i] = results[i];
        if (job->scoring || job->store)
            EFV_SCRATCH(worker, vectors[i], model->dimension);
    }
    efv_profile profiles[EFV_MAX_GROUP];
    EFV_TRY(efv_encode_group(worker, model, count, inputs, vectors, profiles));
    for (size_t i = 0; i < count; i++)
        if (job->scoring)
            EFV_TRY(score_member(worker, job, vectors[i], &profiles[i], results[i]));
        else if (job->store)
            EFV_TRY(keep(worker, job, items[i], vectors[i], &profiles[i]));
    return EFV_OK;
}

efv_status efv_map_vectors(efv_context *context, efv_encoding_job *job, efv_map map) {
    const efv_model *model = job->model;
    if (job->scoring)
        EFV_TRY(efv_need_head(context, model));
    const size_t width =
        job->scoring ? model->head->class_count + job->assessing : model->dimension;
    map.stage = job->scoring ? "classifying" : "encoding";
    map.result_size = job->store ? 0 : width * sizeof(float);
    map.worker_bytes = EFV_WORKER_BYTES + model->dimension * sizeof(float);
    map.produce = produce;
    map.produce_group = model->recipe.images || model->lookup ? NULL : produce_group;
    map.group = EFV_MAX(1, EFV_MIN((size_t)EFV_MAX_GROUP, GROUP_ENTRIES / model->dimension));
    map.job = job;
    return efv_map_run(context, &map);
}
