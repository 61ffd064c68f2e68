#include "head/places/reading.h"

#include <string.h>

#include "base/parallel.h"
#include "base/team.h"
#include "head/folds.h"

typedef struct listed {
    const efv_field_reading *reading;
    const size_t *inputs;
    float *results;
} listed;

static efv_status read_one(efv_context *worker, size_t index, void *argument) {
    const listed *list = argument;
    const efv_field_reading *reading = list->reading;
    const efv_store *store = reading->data->store;
    const size_t input = list->inputs[index];
    float *stored, *result = list->results + index * reading->result_length;
    memset(result, 0, reading->result_length * sizeof *result);
    if (!efv_team_holds(worker, input))
        return EFV_OK;
    EFV_SCRATCH(worker, stored, store->layout.dimension);
    EFV_TRY(efv_store_get(worker, store, efv_team_place(worker, input), stored));
    const float *field = stored;
    if (reading->standard)
        EFV_TRY(efv_standardise(worker, reading->standard, stored, &field));
    return reading->read(worker, input, field, result, reading->job);
}

efv_status efv_read_fields(efv_context *context, const efv_field_reading *reading,
                           const size_t *inputs, size_t count, float *results) {
    EFV_TRY(efv_parallel_for(context, count, read_one, &(listed){reading, inputs, results}));
    return efv_team_gather(context, results, count * reading->result_length * sizeof *results);
}

efv_status efv_list_by_fold(efv_context *context, const efv_labels *labels, size_t *folds,
                            uint64_t seed, size_t *inputs, size_t *starts) {
    EFV_SCOPE(context);
    uint32_t *fold_of;
    EFV_SCRATCH(context, fold_of, labels->count);
    size_t groups = labels->count;
    if (labels->groups)
        EFV_TRY(efv_count_groups(context, labels, &groups));
    if (groups < 2)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "some images must be held out, but all are of one group");
    *folds = EFV_MIN(*folds, groups);
    EFV_TRY(efv_make_folds(context, labels, *folds, seed, fold_of));
    size_t listed_count = starts[0] = 0;
    for (size_t fold = 0; fold < *folds; starts[++fold] = listed_count)
        for (size_t i = 0; i < labels->count; i++)
            if (fold_of[i] == fold)
                inputs[listed_count++] = i;
    return EFV_OK;
}
