#include "job/evaluate/summary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "head/metrics.h"
#include "io/file/names.h"
#include "io/file/text.h"

enum { MOST_MISTAKES = 48, LARGEST_CONFUSION = 1000 };

/* What the caller's efv_evaluation points into. Its lists start as zeros. */
typedef struct summary {
    efv_evaluation view;
    efv_class_figures *classes;
    efv_fold_figures *folds;
    size_t *confusion;
    efv_mistake mistakes[MOST_MISTAKES + 1];
    efv_pool pool; /* text and curves */
} summary;

void efv_evaluation_free(efv_evaluation *evaluation) {
    summary *s = (summary *)evaluation;
    if (!s)
        return;
    free(s->classes);
    free(s->folds);
    free(s->confusion);
    efv_pool_clear(&s->pool);
    free(s);
}

/* Keeps the list in order of falling score. */
static void note_mistake(summary *s, efv_mistake wrong) {
    size_t place = s->view.mistake_count;
    for (; place > 0 && s->mistakes[place - 1].score < wrong.score; place--)
        s->mistakes[place] = s->mistakes[place - 1];
    s->mistakes[place] = wrong;
    s->view.mistake_count = EFV_MIN(s->view.mistake_count + 1, MOST_MISTAKES);
}

typedef struct tally {
    size_t predicted, right;
} tally;

static void count_row(const efv_labels *labels, size_t row, const efv_scores *all, tally *tallies,
                      summary *s) {
    const float *scores = all->values + row * labels->class_count;
    const size_t best = efv_best_class(scores, labels->class_count);
    for (size_t k = 0; k < labels->class_count; k++) {
        const int target = efv_target(labels, row, k);
        const bool predicted = all->multilabel ? scores[k] > 0 : k == best;
        s->classes[k].count += target > 0;
        tallies[k].predicted += predicted && target != 0;
        tallies[k].right += predicted && target > 0;
        if (predicted && target < 0)
            note_mistake(s, (efv_mistake){row, .predicted = s->classes[k].name, scores[k]});
        if (s->confusion && target > 0)
            s->confusion[k * labels->class_count + best]++;
    }
}

static double ratio(double part, size_t whole) { return whole ? part / (double)whole : NAN; }

static efv_status measure_classes(efv_context *context, const efv_labels *labels,
                                  const efv_scores *scores, summary *s) {
    tally *tallies;
    EFV_SCRATCH_ZEROED(context, tallies, labels->class_count);
    for (size_t k = 0; k < labels->class_count; k++)
        EFV_ASSIGN(s->classes[k].name, efv_pool_text(context, &s->pool, labels->class_names[k]));
    for (size_t row = 0; row < labels->count; row++)
        count_row(labels, row, scores, tallies, s);
    double recalls = 0, curve[EFV_CURVE_POINTS];
    size_t present = 0;
    for (size_t k = 0; k < labels->class_count; k++) {
        efv_class_figures *figures = &s->classes[k];
        figures->precision = ratio((double)tallies[k].right, tallies[k].predicted);
        figures->recall = ratio((double)tallies[k].right, figures->count);
        figures->ap = NAN;
        if (labels->multilabel)
            EFV_TRY(efv_average_precision(context, labels, scores->values, k, &figures->ap, curve));
        if (!isnan(figures->ap))
            EFV_ASSIGN(figures->curve, efv_pool_copy(context, &s->pool, curve, sizeof curve));
        present += figures->count > 0;
        recalls += figures->count ? figures->recall : 0;
    }
    s->view.balanced_accuracy = labels->multilabel ? NAN : ratio(recalls, present);
    return EFV_OK;
}

/* A mistake comes in with its row as its index, and without its path and truth. */
static efv_status describe_mistake(efv_context *context, const efv_labels *labels,
                                   const efv_input *inputs, const size_t *members, efv_pool *pool,
                                   efv_mistake *mistake) {
    const efv_label *first = labels->items + labels->starts[mistake->index];
    const efv_label *end = labels->items + labels->starts[mistake->index + 1];
    size_t size = 1;
    for (const efv_label *label = first; label < end; label++)
        size += strlen(", ") + strlen(labels->class_names[label->class_index]);
    char *truth;
    EFV_SCRATCH_ZEROED(context, truth, size);
    for (char *next = truth; first < end; first++)
        if (!first->ignored)
            next =
                stpcpy(stpcpy(next, *truth ? ", " : ""), labels->class_names[first->class_index]);
    EFV_ASSIGN(mistake->truth, efv_pool_text(context, pool, truth));

    mistake->index = members[mistake->index];
    const efv_input *input = &inputs[mistake->index];
    if (input->path) {
        char name[EFV_PATH_SIZE + 32];
        snprintf(name, sizeof name, input->set ? "%s#%zu" : "%s", input->path, input->set - 1);
        EFV_TRY(efv_as_utf8(context, name, &mistake->path));
        EFV_ASSIGN(mistake->path, efv_pool_text(context, pool, mistake->path));
    }
    return EFV_OK;
}

static efv_status take_folds(efv_context *context, const efv_fold_figures *folds, summary *s) {
    double sum = 0;
    size_t measured = 0;
    EFV_NEW(context, s->folds, s->view.fold_count);
    s->view.folds = s->folds;
    for (size_t i = 0; i < s->view.fold_count; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i + 1);
        s->folds[i] = folds[i];
        EFV_ASSIGN(s->folds[i].name, efv_pool_text(context, &s->pool, folds[i].name ?: number));
        sum += isnan(folds[i].metric) ? 0 : folds[i].metric;
        measured += !isnan(folds[i].metric);
    }
    s->view.metric = ratio(sum, measured);
    return EFV_OK;
}

efv_status efv_summarise(efv_context *context, const efv_labels *labels, const efv_scores *scores,
                         const efv_input *inputs, const efv_fold_figures *folds, size_t fold_count,
                         efv_evaluation **evaluation) {
    EFV_SCOPE(context);
    const size_t classes = labels->class_count;
    summary *s;
    EFV_NEW(context, s, 1);
    *evaluation = &s->view;
    EFV_NEW(context, s->classes, classes);
    if (!labels->multilabel && classes <= LARGEST_CONFUSION)
        EFV_NEW(context, s->confusion, classes * classes);
    s->view =
        (efv_evaluation){labels->multilabel,       labels->count,         .class_count = classes,
                         .fold_count = fold_count, .classes = s->classes, .confusion = s->confusion,
                         .mistakes = s->mistakes};
    EFV_TRY(measure_classes(context, labels, scores, s));
    for (size_t i = 0; i < s->view.mistake_count; i++)
        EFV_TRY(
            describe_mistake(context, labels, inputs, scores->inputs, &s->pool, &s->mistakes[i]));
    return folds ? take_folds(context, folds, s)
                 : efv_headline_metric(context, labels, scores->values, &s->view.metric);
}
