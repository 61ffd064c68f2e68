#include "job/evaluate/summary.h"

#include <math.h>

#include "head/metrics.h"

enum { MOST_MISTAKES = 48, LARGEST_CONFUSION = 1000 };

typedef struct tally {
    size_t actual, predicted, right;
} tally;

typedef struct mistake {
    size_t row, predicted;
    float score;
} mistake;

typedef struct counts {
    tally *classes;
    size_t *confusion; /* NULL if there is none */
    mistake mistakes[MOST_MISTAKES + 1];
    size_t mistake_count;
} counts;

static void note_mistake(counts *c, mistake wrong) {
    size_t place = c->mistake_count;
    for (; place > 0 && c->mistakes[place - 1].score < wrong.score; place--)
        c->mistakes[place] = c->mistakes[place - 1];
    c->mistakes[place] = wrong;
    c->mistake_count = EFV_MIN(c->mistake_count + 1, MOST_MISTAKES);
}

static void count_row(const efv_labels *labels, size_t row, const float *scores, counts *c) {
    const size_t best = efv_best_class(scores, labels->class_count);
    for (size_t k = 0; k < labels->class_count; k++) {
        const int target = efv_target(labels, row, k);
        const bool predicted = k == best || (labels->multilabel && scores[k] > 0);
        c->classes[k].actual += target > 0;
        c->classes[k].predicted += predicted && target != 0;
        c->classes[k].right += predicted && target > 0;
        if (predicted && target < 0)
            note_mistake(c, (mistake){row, k, scores[k]});
        if (c->confusion && target > 0)
            c->confusion[k * labels->class_count + best]++;
    }
}

static json_t *ratio(size_t part, size_t whole) {
    return whole ? json_real((double)part / (double)whole) : json_null();
}

static efv_status add_curve(efv_context *context, const efv_labels *labels, const float *scores,
                            size_t class_index, json_t *entry) {
    double ap, precision[EFV_CURVE_POINTS];
    EFV_TRY(efv_average_precision(context, labels, scores, class_index, &ap, precision));
    EFV_JSON curve = json_array();
    int failed = json_object_set_new(entry, "ap", efv_json_number(ap));
    for (size_t i = 0; !isnan(ap) && i < EFV_CURVE_POINTS; i++)
        failed |= json_array_append_new(
            curve, json_pack("[ff]", (double)i / (EFV_CURVE_POINTS - 1), precision[i]));
    failed |= json_object_set(entry, "curve", curve);
    return failed ? EFV_OUT_OF_MEMORY(context) : EFV_OK;
}

static efv_status add_classes(efv_context *context, const efv_labels *labels, const float *scores,
                              const tally *tallies, json_t *summary) {
    EFV_JSON classes = json_array();
    double recalls = 0;
    size_t present = 0;
    for (size_t k = 0; k < labels->class_count; k++) {
        const tally *t = &tallies[k];
        json_t *entry = json_pack("{ss sI so so}", "name", labels->class_names[k], "count",
                                  (json_int_t)t->actual, "precision", ratio(t->right, t->predicted),
                                  "recall", ratio(t->right, t->actual));
        if (json_array_append_new(classes, entry) != 0)
            return EFV_OUT_OF_MEMORY(context);
        if (labels->multilabel)
            EFV_TRY(add_curve(context, labels, scores, k, entry));
        present += t->actual > 0;
        recalls += t->actual ? (double)t->right / (double)t->actual : 0;
    }
    int failed = 0;
    if (!labels->multilabel)
        failed = json_object_set_new(summary, "balanced_accuracy",
                                     efv_json_number(recalls / (double)present));
    failed |= json_object_set(summary, "classes", classes);
    return failed ? EFV_OUT_OF_MEMORY(context) : EFV_OK;
}

static json_t *confusion_to_json(const size_t *confusion, size_t classes) {
    EFV_JSON rows = json_array();
    int failed = 0;
    for (size_t truth = 0; truth < classes; truth++) {
        json_t *row = json_array();
        for (size_t k = 0; k < classes; k++)
            failed |= json_array_append_new(
                row, json_integer((json_int_t)confusion[truth * classes + k]));
        failed |= json_array_append_new(rows, row);
    }
    return failed ? NULL : EFV_TAKE(rows);
}

/* A name, or for multi-label data the names joined by commas. */
static json_t *truth_to_json(const efv_labels *labels, size_t row) {
    json_t *names = json_string("");
    for (size_t i = labels->starts[row]; names && i < labels->starts[row + 1]; i++) {
        if (labels->items[i].ignored)
            continue;
        EFV_JSON before = names;
        names = json_sprintf("%s%s%s", json_string_value(before),
                             json_string_length(before) ? ", " : "",
                             labels->class_names[labels->items[i].class_index]);
    }
    return names;
}

static json_t *mistakes_to_json(const efv_labels *labels, const counts *c, const efv_input *inputs,
                                const size_t *members) {
    EFV_JSON list = json_array();
    for (const mistake *m = c->mistakes; m < c->mistakes + c->mistake_count; m++) {
        /* A path that is not UTF-8 becomes null; the index still finds it. */
        const size_t index = members[m->row];
        json_t *entry =
            json_pack("{sI so? so ss sf}", "index", (json_int_t)index, "path",
                      json_string(inputs[index].path), "truth", truth_to_json(labels, m->row),
                      "predicted", labels->class_names[m->predicted], "score", (double)m->score);
        if (json_array_append_new(list, entry) != 0)
            return NULL;
    }
    return EFV_TAKE(list);
}

efv_status efv_summarise(efv_context *context, const efv_labels *labels, const float *scores,
                         const efv_input *inputs, const size_t *members, json_t **summary) {
    EFV_SCOPE(context);
    const size_t classes = labels->class_count;
    counts c = {0};
    EFV_SCRATCH_ZEROED(context, c.classes, classes);
    if (!labels->multilabel && classes <= LARGEST_CONFUSION)
        EFV_SCRATCH_ZEROED(context, c.confusion, classes * classes);
    for (size_t row = 0; row < labels->count; row++)
        count_row(labels, row, scores + row * classes, &c);

    double headline;
    EFV_TRY(efv_headline_metric(context, labels, scores, &headline));
    EFV_JSON made =
        json_pack("{sb sI so}", "multilabel", labels->multilabel, "count",
                  (json_int_t)labels->count, efv_headline_name(labels), efv_json_number(headline));
    EFV_TRY(add_classes(context, labels, scores, c.classes, made));
    if ((c.confusion &&
         json_object_set_new(made, "confusion", confusion_to_json(c.confusion, classes)) != 0) ||
        json_object_set_new(made, "mistakes", mistakes_to_json(labels, &c, inputs, members)) != 0)
        return EFV_OUT_OF_MEMORY(context);
    *summary = EFV_TAKE(made);
    return EFV_OK;
}
