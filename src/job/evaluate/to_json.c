/* An evaluation as JSON. Each function here returns NULL if memory runs out. */
#include "io/file/json.h"
#include "job/evaluate/summary.h"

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
    return json_pack("{sI ss? ss ss sf}", "index", (json_int_t)m->index, "path", m->path, "truth",
                     m->truth, "predicted", m->predicted, "score", (double)m->score);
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
    json_t *all = json_pack("{sb sI so}", "multilabel", e->multilabel, "count",
                            (json_int_t)e->count, metric_name(e), efv_json_number(e->metric));
    if (!e->multilabel)
        all = with(all, "balanced_accuracy", efv_json_number(e->balanced_accuracy));
    all = with(all, "classes", list(class_entry, e, e->class_count));
    if (e->confusion)
        all = with(all, "confusion", list(confusion_row, e, e->class_count));
    all = with(all, "mistakes", list(mistake_entry, e->mistakes, e->mistake_count));
    if (e->fold_count)
        all = with(all, "folds", list(fold_entry, e, e->fold_count));
    return efv_json_to_text(context, all, json);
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
