#include "io/dataset/expand.h"

#include <string.h>

#include "base/parallel.h"
#include "io/array/descriptor_file.h"

typedef struct counting {
    const efv_input *inputs;
    size_t *counts;
} counting;

static efv_status count_sets(efv_context *worker, size_t index, void *argument) {
    const counting *job = argument;
    return efv_count_sets(worker, job->inputs[index].path, &job->counts[index]);
}

/* In this and the next, the sets of input `first + i` become the inputs from starts[i] up to
 * starts[i + 1]. */
static efv_status repeat_labels(efv_context *context, efv_dataset *dataset, size_t first,
                                const size_t *starts) {
    EFV_FREED efv_tag *tags = NULL;
    size_t count = 0, capacity = 0;
    for (size_t i = 0; i < dataset->tag_count; i++) {
        const efv_tag tag = dataset->tags[i];
        const size_t start = tag.input < first ? tag.input : starts[tag.input - first];
        const size_t end = tag.input < first ? start + 1 : starts[tag.input - first + 1];
        EFV_RESERVE(context, tags, capacity, count + end - start);
        for (size_t input = start; input < end; input++)
            tags[count++] = (efv_tag){(uint32_t)input, tag.label};
    }
    free(dataset->tags);
    dataset->tags = EFV_TAKE(tags);
    dataset->tag_count = count;
    dataset->tag_capacity = capacity;
    return EFV_OK;
}

static efv_status repeat_inputs(efv_context *context, efv_dataset *dataset, size_t first,
                                const size_t *starts) {
    const size_t count = dataset->count - first, total = starts[count];
    efv_input *inputs;
    uint32_t *groups;
    EFV_SCRATCH(context, inputs, count);
    EFV_SCRATCH(context, groups, count);
    memcpy(inputs, dataset->inputs + first, count * sizeof *inputs);
    memcpy(groups, dataset->input_groups + first, count * sizeof *groups);
    EFV_RESERVE(context, dataset->inputs, dataset->capacity, total);
    EFV_RESERVE(context, dataset->input_groups, dataset->group_capacity, total);
    EFV_TRY(repeat_labels(context, dataset, first, starts));
    for (size_t i = 0; i < count; i++)
        for (size_t to = starts[i]; to < starts[i + 1]; to++) {
            dataset->inputs[to] = inputs[i];
            dataset->inputs[to].set = starts[i + 1] - starts[i] > 1 ? 1 + to - starts[i] : 0;
            dataset->input_groups[to] = groups[i];
        }
    dataset->count = total;
    return EFV_OK;
}

efv_status efv_expand_sets(efv_context *context, efv_dataset *dataset, size_t first) {
    while (first < dataset->count && !efv_may_hold_many_sets(dataset->inputs[first].path))
        first++;
    const size_t count = dataset->count - first;
    if (!count)
        return EFV_OK;
    EFV_SCOPE(context);
    size_t *starts;
    EFV_SCRATCH(context, starts, count + 1);
    EFV_TRY(efv_parallel_for(context, count, count_sets,
                             &(counting){dataset->inputs + first, starts + 1}));
    bool expands = false;
    starts[0] = first;
    for (size_t i = 0; i < count; i++) {
        expands = expands || starts[i + 1] != 1;
        starts[i + 1] += starts[i];
        if (starts[i + 1] > EFV_MAX_INPUTS)
            return EFV_FAIL(context, EFV_ERROR_INPUT, "there are more than %d inputs",
                            EFV_MAX_INPUTS);
    }
    return expands ? repeat_inputs(context, dataset, first, starts) : EFV_OK;
}
