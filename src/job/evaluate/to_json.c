/* An evaluation as JSON. Each function here returns NULL if memory runs out. */
#include "io/file/json.h"
#include "job/evaluate/evaluation.h"

static const char *metric_name(const efv_evaluation *e) {
    return e->multilabel ? "mean_ap" : "accuracy";
}

/* Makes item `index` of one of the lists. */
typedef json_t *item_maker(const void *source, size_t index);

static json_t *list(item_maker *make, const void *source, size_t count) {
    EFV_JSON items = json_array();
    for (size_t i = 0; i < count; i++)
        if (json_array_append_new(items, make(source, i)) != 0)
            return NULL;
    return EFV_TAKE(items);
}

/* Takes over both the object and the value. */
static json_t *with(json_t *object, const char *key, json_t *value) {
    EFV_JSON owned = object;
    return json_object_set_new(owned, key, value) == 0 ? EFV_TAKE(owned) : NULL;
}

static json_t *curve_point(const void *curve, size_t index) {
    return json_pack("[ff]", (double)index / (EFV_CURVE_POINTS - 1),
                     ((const double *)curve)[index]);
}

static json_t *class_entry(const void *evaluation, size_t index) {
    const efv_evaluation *e = evaluation;
    const efv_class_figures *c = &e->classes[index];
    json_t *entry =
        json_pack("{ss sI so so}", "name", c->name, "count", (json_int_t)c->count, "precision",
                  efv_json_number(c->precision), "recall", efv_json_number(c->recall));
    if (!e->multilabel)
        return entry;
    entry = with(entry, "ap", efv_json_number(c->ap));
    return with(entry, "curve", list(curve_point, c->curve, c->curve ? EFV_CURVE_POINTS : 0));
}

static json_t *confusion_cell(const void *row, size_t index) {
    return json_integer((json_int_t)((const size_t *)row)[index]);
}

static json_t *confusion_row(const void *evaluation, size_t index) {
    const efv_evaluation *e = evaluation;
    return list(confusion_cell, e->confusion + index * e->class_count, e->class_count);
}

static json_t *mistake_entry(const void *mistakes, size_t index) {
    const efv_mistake *m = (const efv_mistake *)mistakes + index;
    return json_pack("{sI ss? ss ss so so}", "index", (json_int_t)m->index, "path", m->path,
                     "truth", m->truth, "predicted", m->predicted, "score",
                     efv_json_number(m->score), "probability", efv_json_number(m->probability));
}

static json_t *answer_entry(const void *evaluation, size_t index) {
    const efv_evaluation *e = evaluation;
    const efv_held_out_answer *a = &e->answers[index];
    return json_pack("{sI ss? ss ss so so so sb sb ss ss}", "index", (json_int_t)a->index, "path",
                     a->path, "truth", a->truth, "predicted", a->predicted, "score",
                     efv_json_number(a->score), "probability", efv_json_number(a->probability),
                     "truth_probability", efv_json_number(a->truth_probability), "correct",
                     a->correct, "rejected", a->rejected, "fold", e->folds[a->fold].name, "group",
                     a->group);
}

static json_t *duplicate_entry(const void *group, size_t index) {
    const efv_held_out_answer *a = ((const efv_duplicate_group *)group)->shown[index];
    return json_pack("{sI ss? ss}", "index", (json_int_t)a->index, "path", a->path, "truth",
                     a->truth);
}

static json_t *duplicate_group(const void *groups, size_t index) {
    const efv_duplicate_group *g = (const efv_duplicate_group *)groups + index;
    return json_pack("{ss sI so}", "group", g->shown[0]->group, "count", (json_int_t)g->count,
                     "shown", list(duplicate_entry, g, EFV_MIN(g->count, EFV_SHOWN_DUPLICATES)));
}

static json_t *duplicates(const efv_evaluation *e) {
    return json_pack("{sI sI so}", "count", (json_int_t)e->duplicate_count, "group_count",
                     (json_int_t)e->duplicate_group_count, "examples",
                     list(duplicate_group, e->duplicate_examples, e->duplicate_example_count));
}

static json_t *reliability_bin(const void *bins, size_t index) {
    const efv_reliability_bin *bin = (const efv_reliability_bin *)bins + index;
    return json_pack("{sI so so}", "count", (json_int_t)bin->count, "probability",
                     efv_json_number(bin->probability), "accuracy", efv_json_number(bin->accuracy));
}

static json_t *threshold_entry(const void *thresholds, size_t index) {
    const efv_threshold_figures *t = (const efv_threshold_figures *)thresholds + index;
    return json_pack("{sf sI sI}", "threshold", t->threshold, "misses", (json_int_t)t->misses,
                     "false_alarms", (json_int_t)t->false_alarms);
}

static json_t *with_probabilities(json_t *all, const efv_probability_figures *p) {
    all = with(all, "calibration_error", efv_json_number(p->calibration_error));
    all = with(all, "reliability", list(reliability_bin, p->reliability, EFV_RELIABILITY_BINS));
    return with(all, "alarms",
                json_pack("{ss? sI sI so}", "usual_class", p->usual_class, "positives",
                          (json_int_t)p->positives, "negatives", (json_int_t)p->negatives,
                          "thresholds", list(threshold_entry, p->thresholds, EFV_THRESHOLDS)));
}

static json_t *interval(efv_confidence ends) {
    return json_pack("[oo]", efv_json_number(ends.low), efv_json_number(ends.high));
}

static json_t *headline(const efv_evaluation *e) {
    json_t *all =
        json_pack("{sb sI sI sI so so so}", "multilabel", e->multilabel, "count",
                  (json_int_t)e->count, "group_count", (json_int_t)e->group_count, "rejected_count",
                  (json_int_t)e->rejected_count, metric_name(e), efv_json_number(e->metric),
                  "interval", interval(e->interval), "baseline", efv_json_number(e->baseline));
    if (e->multilabel)
        return all;
    all = with(all, "majority_class", json_string(e->majority_class));
    all = with(all, "balanced_accuracy", efv_json_number(e->balanced_accuracy));
    all = with(all, "balanced_interval", interval(e->balanced_interval));
    return with(all, "balanced_baseline", efv_json_number(e->balanced_baseline));
}

static json_t *fold_entry(const void *evaluation, size_t index) {
    const efv_evaluation *e = evaluation;
    const efv_fold_figures *f = &e->folds[index];
    return json_pack("{ss sI so so}", "name", f->name, "count", (json_int_t)f->count, "c",
                     efv_json_number(f->c), metric_name(e), efv_json_number(f->metric));
}

efv_status efv_evaluation_to_json(efv_context *context, const efv_evaluation *evaluation,
                                  char **json) {
    const efv_evaluation *e = evaluation;
    json_t *all = headline(e);
    if (!isnan(e->image_auroc))
        all = with(all, "image_auroc", json_real(e->image_auroc));
    if (!isnan(e->pixel_auroc))
        all = with(all, "pixel_auroc", json_real(e->pixel_auroc));
    if (e->sought_duplicates)
        all = with(all, "duplicates", duplicates(e));
    all = with(all, "classes", list(class_entry, e, e->class_count));
    if (e->confusion)
        all = with(all, "confusion", list(confusion_row, e, e->class_count));
    all = with(all, "mistakes", list(mistake_entry, e->mistakes, e->mistake_count));
    if (e->fold_count)
        all = with(all, "folds", list(fold_entry, e, e->fold_count));
    if (e->probabilities)
        all = with_probabilities(all, e->probabilities);
    return efv_json_to_text(context, with(all, "recipe", json_loads(e->recipe, 0, NULL)), json);
}

efv_status efv_answers_to_json(efv_context *context, const efv_evaluation *evaluation,
                               char **json) {
    const size_t count = evaluation->answers ? evaluation->count : 0;
    return efv_json_to_text(context, list(answer_entry, evaluation, count), json);
}

efv_status efv_evaluate(efv_context *context, const efv_model *model, const efv_dataset *dataset,
                        char **json) {
    EFV_OWNED(efv_evaluation) evaluation = NULL;
    EFV_TRY(efv_measure(context, model, dataset, &evaluation));
    return efv_evaluation_to_json(context, evaluation, json);
}

efv_status efv_crossval(efv_context *context, const efv_settings *settings,
                        const efv_model *vocabulary, const efv_dataset *dataset, size_t folds,
                        char **json) {
    EFV_OWNED(efv_evaluation) evaluation = NULL;
    EFV_TRY(efv_measure_folds(context, settings, vocabulary, dataset, folds, &evaluation));
    return efv_evaluation_to_json(context, evaluation, json);
}
