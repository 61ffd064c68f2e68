#include "head/heads.h"

#include "head/weights.h"

static const efv_head_kind *const kinds[] = {&efv_classifier};

efv_status efv_head_learn(efv_context *context, const efv_head_settings *settings,
                          const efv_head_data *data, efv_head **head) {
    EFV_SCOPE(context);
    efv_labels labels = *data->labels;
    efv_head_data weighed = *data;
    weighed.labels = &labels;
    EFV_TRY(efv_weigh_inputs(context, settings->balance, &labels));
    EFV_TRY(kinds[0]->learn(context, settings, &weighed, head));
    return efv_bounds_learn(context, data->store, &labels, &(*head)->bounds);
}

efv_status efv_head_restore(efv_context *context, const json_t *header, const efv_archive *archive,
                            size_t dimension, efv_head **head) {
    for (size_t i = 0; i < EFV_COUNT(kinds) && !*head; i++)
        EFV_TRY(kinds[i]->restore(context, header, archive, dimension, head));
    return *head ? efv_bounds_restore(context, header, &(*head)->bounds) : EFV_OK;
}

bool efv_head_describe(const efv_head *head, json_t *header) {
    json_t *classes = json_array();
    int failed = 0;
    for (size_t i = 0; head && i < head->class_count; i++)
        failed |= json_array_append_new(classes, json_string(head->class_names[i]));
    failed |= json_object_set_new(header, "classes", classes);
    failed |= json_object_set_new(header, "multilabel", json_boolean(head && head->multilabel));
    failed |= json_object_set_new(header, "c", json_null());
    return !failed && (!head || (head->kind->describe(head, header) &&
                                 efv_bounds_describe(&head->bounds, header)));
}

void efv_head_free(efv_head *head) {
    if (head)
        head->kind->free(head);
}

efv_status efv_head_familiarity(efv_context *context, const efv_head *head, efv_isa isa,
                                const float *vector, const float *scores, bool far,
                                float *familiarity) {
    *familiarity = head->familiarity.count ? 0 : NAN;
    if (far || !head->familiarity.count)
        return EFV_OK;
    return efv_familiarity_of(context, &head->familiarity, isa, vector, scores, head->class_count,
                              familiarity);
}

static bool ranks_below(const float *scores, size_t a, size_t b) {
    return scores[a] < scores[b] || (scores[a] == scores[b] && a > b);
}

size_t efv_head_rank(const efv_head *head, const float *scores, size_t *ranking) {
    for (size_t i = 0; i < head->class_count; i++)
        ranking[i] = i;
    /* Shell's sort, since qsort cannot be handed the scores portably. */
    for (size_t gap = head->class_count; gap > 1;) {
        gap = gap / 3 + 1;
        for (size_t i = gap; i < head->class_count; i++) {
            const size_t moved = ranking[i];
            size_t place = i;
            for (; place >= gap && ranks_below(scores, ranking[place - gap], moved); place -= gap)
                ranking[place] = ranking[place - gap];
            ranking[place] = moved;
        }
    }
    return head->kind->decide(head, scores);
}
