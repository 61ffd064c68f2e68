#include "job/vectors.h"

#include <string.h>

#include "base/team.h"
#include "job/run.h"
#include "model/encode.h"
#include "model/places.h"

/* Groups are kept small, so that threads finish some vectors while the GPU works on others. */
enum { GROUP_ENTRIES = 150000 };

enum { CLASSES_PER_DRAFT = 8 };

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

static efv_status score_field(efv_context *worker, const efv_encoding_job *job,
                              const efv_draft *draft, float *scores) {
    EFV_SCOPE(worker);
    const efv_head *head = job->model->head;
    efv_place_scores places;
    EFV_TRY(efv_score_field(worker, job->model, draft->vector, &places));
    memcpy(scores, places.image_scores, head->class_count * sizeof *scores);
    if (!job->placing)
        return EFV_OK;
    efv_evidence *evidence = efv_evidence_in(job->model, scores);
    memcpy(evidence->sides, draft->sides, sizeof draft->sides);
    for (size_t i = 0; i < places.rows * places.columns; i++)
        evidence->strongest[i] = efv_strongest_evidence(head, places.scores + i * places.depth);
    return EFV_OK;
}

static efv_status score_drafts(efv_context *worker, size_t count, void *const *drafts,
                               void *const *results, void *argument) {
    const efv_encoding_job *job = argument;
    const efv_head *head = job->model->head;
    const float *vectors[EFV_MAX_BATCH] = {0};
    float *scores[EFV_MAX_BATCH] = {0};
    for (size_t i = 0; i < count; i++) {
        vectors[i] = ((const efv_draft *)drafts[i])->vector;
        scores[i] = results[i];
    }
    for (size_t i = 0; head->place_depth && i < count; i++)
        EFV_TRY(score_field(worker, job, drafts[i], scores[i]));
    if (!head->place_depth)
        head->kind->apply(head, job->model->isa, count, vectors, scores);
    for (size_t i = 0; job->assessing && i < count; i++)
        EFV_TRY(efv_head_familiarity(worker, head, job->model->isa, vectors[i], scores[i],
                                     ((const efv_draft *)drafts[i])->far,
                                     familiarity_in(job, scores[i])));
    return EFV_OK;
}

static size_t draft_size(const efv_model *model) {
    return sizeof(efv_draft) + model->dimension * sizeof(float);
}

/* A batch shares one reading of the head's weights, which matters only if there are many. */
static size_t batch_size(efv_context *context, const efv_model *model) {
    const size_t useful =
        EFV_MIN(model->head->class_count / CLASSES_PER_DRAFT, (size_t)EFV_MAX_BATCH);
    const size_t each = efv_memory_budget(context) / 4 / context->threads;
    return EFV_MAX(1, EFV_MIN(useful, EFV_MAX(efv_spare(each, EFV_WORKER_BYTES), each / 8) /
                                          draft_size(model)));
}

static efv_status produce(efv_context *worker, size_t item, void *result, void *argument) {
    const efv_encoding_job *job = argument;
    const size_t index = input_index(job, item);
    if (job->scoring && !job->model->lookup)
        return efv_draft_input(worker, job->model, &job->inputs[index], index, result);
    if (job->scoring)
        return efv_look_up_input(worker, job->model, &job->inputs[index], index, result,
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
    void *drafts[EFV_MAX_GROUP] = {0};
    for (size_t i = 0; i < count; i++) {
        inputs[i] = &job->inputs[input_index(job, items[i])];
        vectors[i] = results[i];
        if (job->scoring || job->store) {
            EFV_ASSIGN(drafts[i], efv_scratch(worker, draft_size(model), true));
            vectors[i] = ((efv_draft *)drafts[i])->vector;
        }
    }
    efv_profile profiles[EFV_MAX_GROUP];
    EFV_TRY(efv_encode_group(worker, model, count, inputs, vectors, profiles));
    /* An input that is far off fails here, so that it is taken again by itself and named. */
    for (size_t i = 0; i < count; i++)
        if (job->scoring && efv_bounds_judge(&model->head->bounds, &profiles[i]))
            return EFV_ERROR_INPUT;
        else if (job->store)
            EFV_TRY(keep(worker, job, items[i], vectors[i], &profiles[i]));
    return job->scoring ? score_drafts(worker, count, drafts, results, argument) : EFV_OK;
}

efv_status efv_map_vectors(efv_context *context, efv_encoding_job *job, efv_map map) {
    const efv_model *model = job->model;
    if (job->scoring)
        EFV_TRY(efv_need_head(context, model));
    const size_t width =
        job->scoring ? model->head->class_count + job->assessing : efv_model_dimension(model);
    map.stage = job->scoring ? "classifying" : "encoding";
    map.result_size = job->store ? 0 : width * sizeof(float);
    if (job->placing)
        map.result_size += sizeof(efv_evidence) + efv_place_count(&model->field) * sizeof(float);
    if (job->scoring && !model->lookup) {
        map.finish = score_drafts;
        map.draft_size = draft_size(model);
        map.batch = batch_size(context, model);
    }
    map.worker_bytes = EFV_WORKER_BYTES + EFV_MAX(map.batch, 1) * draft_size(model);
    map.produce = produce;
    map.produce_group =
        model->recipe.images || model->lookup || model->whitening ? NULL : produce_group;
    map.group = EFV_MAX(1, EFV_MIN((size_t)EFV_MAX_GROUP, GROUP_ENTRIES / model->dimension));
    map.job = job;
    return efv_map_run(context, &map);
}
