#include "job/learn/groups.h"

#include "base/team.h"
#include "head/places/pattern.h"
#include "job/run.h"
#include "vectors/duplicates.h"

/* For each input, the size of its rarest class. Inputs of no class count as one. */
static efv_status measure_kinds(efv_context *context, const efv_labels *labels, uint32_t *kinds) {
    EFV_SCOPE(context);
    uint32_t *sizes, unlabelled = 0;
    EFV_SCRATCH_ZEROED(context, sizes, labels->class_count);
    for (size_t item = 0; item < labels->starts[labels->count]; item++)
        sizes[labels->items[item].class_index]++;
    for (size_t i = 0; i < labels->count; i++)
        unlabelled += labels->starts[i] == labels->starts[i + 1];
    for (size_t i = 0; i < labels->count; i++) {
        kinds[i] = labels->starts[i] == labels->starts[i + 1] ? unlabelled : UINT32_MAX;
        for (size_t item = labels->starts[i]; item < labels->starts[i + 1]; item++)
            kinds[i] = EFV_MIN(kinds[i], sizes[labels->items[item].class_index]);
    }
    return EFV_OK;
}

efv_status efv_group_duplicates(efv_context *context, const efv_corpus *corpus,
                                const efv_model *model, const efv_store *store,
                                efv_labels *labels) {
    uint32_t *groups, *kinds, *firsts;
    EFV_SCRATCH_ZEROED(context, groups, labels->count);
    EFV_SCOPE(context);
    efv_labels members;
    bool *joined;
    EFV_SCRATCH(context, kinds, corpus->count);
    EFV_SCRATCH(context, firsts, corpus->count);
    EFV_SCRATCH_ZEROED(context, joined, corpus->count);
    EFV_TRY(efv_labels_select(context, labels, corpus->members, corpus->count, &members));
    EFV_TRY(measure_kinds(context, &members, kinds));
    size_t memory = efv_memory_share(context, model);
    EFV_OWNED(efv_store) patterns = NULL;
    if (model->field.length)
        EFV_TRY(efv_store_patterns(context, &model->field, store,
                                   efv_team_share(context, corpus->count), memory /= 2, &patterns));
    EFV_TRY(efv_find_duplicates(context, patterns ?: store, corpus->count, kinds, memory, firsts));

    size_t copies = 0, found = 0;
    for (size_t i = 0; i < corpus->count; i++) {
        groups[corpus->members[i]] = firsts[i];
        if (firsts[i] == i)
            continue;
        copies++;
        found += !joined[firsts[i]];
        joined[firsts[i]] = true;
    }
    if (found == 0)
        return EFV_OK;
    efv_notice(context,
               "%zu of %zu inputs are near-duplicates, in %zu group%s that validation keeps "
               "together; set groups to none to turn that off",
               copies + found, corpus->count, found, found == 1 ? "" : "s");
    labels->groups = groups;
    labels->group_count = corpus->count;
    labels->group_names = NULL;
    return EFV_OK;
}
