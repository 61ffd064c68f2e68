#include "head/heads.h"

#include "head/metrics.h"
#include "head/weights.h"

static const efv_head_kind *kind_for(const efv_head_settings *settings) {
    return settings->anomaly         ? &efv_novelty_head
           : settings->spots == true ? &efv_spot_head
                                     : &efv_classifier;
}

static void list_familiarity(efv_head *head) {
    size_t own = 0;
    while (head->arrays[own].name)
        own++;
    efv_familiarity_list(&head->familiarity, head->arrays + own);
}

/* What rests on the held-out scores: probabilities and, for a head that rejects, familiarity. */
static efv_status learn_confidence(efv_context *context, const efv_head_settings *settings,
                                   const efv_head_data *data, efv_head *head) {
    EFV_SCOPE(context);
    const efv_held_out *held_out = &head->held_out;
    efv_labels labels;
    EFV_TRY(efv_labels_select(context, data->labels, held_out->inputs, held_out->count, &labels));
    if (settings->spots)
        EFV_TRY(efv_validation_metric(context, &labels, held_out->scores, &head->validated));
    EFV_TRY(
        efv_calibrate(context, &labels, settings->balance, held_out->scores, &head->calibration));
    if (isnan(settings->reject))
        return EFV_OK;
    efv_subset all, vectors;
    EFV_TRY(efv_subset_all(context, data->store, data->labels->count, &all));
    EFV_TRY(efv_subset_select(context, &all, held_out->inputs, held_out->count, &vectors));
    vectors.gains = head->gains;
    EFV_TRY(efv_familiarity_learn(context, &vectors, &labels, held_out->scores, data->seed,
                                  &head->familiarity));
    list_familiarity(head);
    return EFV_OK;
}

efv_status efv_head_learn(efv_context *context, const efv_head_settings *settings,
                          const efv_head_data *data, efv_head **head) {
    EFV_SCOPE(context);
    efv_labels labels = *data->labels;
    efv_head_data weighed = *data;
    weighed.labels = &labels;
    EFV_TRY(efv_weigh_inputs(context, settings->balance, &labels));
    EFV_TRY(kind_for(settings)->learn(context, settings, &weighed, head));
    if ((*head)->held_out.scores)
        EFV_TRY(learn_confidence(context, settings, &weighed, *head));
    return efv_bounds_learn(context, data->store, &labels, &(*head)->bounds);
}

efv_status efv_head_restore(efv_context *context, const efv_head_settings *settings,
                            const efv_stored_head *stored, efv_head **head) {
    const json_t *header = stored->header;
    if (!json_array_size(json_object_get(header, "classes")))
        return EFV_OK;
    EFV_TRY(kind_for(settings)->restore(context, stored, head));
    EFV_TRY(efv_calibration_restore(context, header, &(*head)->calibration));
    EFV_TRY(efv_familiarity_restore(context, header, stored->archive, stored->dimension,
                                    &(*head)->familiarity));
    list_familiarity(*head);
    return efv_bounds_restore(context, header, &(*head)->bounds);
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
                                 efv_calibration_describe(head->calibration, header) &&
                                 efv_familiarity_describe(&head->familiarity, header) &&
                                 efv_bounds_describe(&head->bounds, header)));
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
