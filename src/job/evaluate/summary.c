#include "job/evaluate/summary.h"

#include <stdio.h>

#include "job/evaluate/intervals.h"
#include "job/evaluate/mean_ap.h"

static size_t fold_records(const efv_tally *tally) { return EFV_MAX(tally->fold_count, 1); }

static efv_status measure_classes(efv_context *context, const efv_tally *tally,
                                  efv_class_figures *classes) {
    for (size_t k = 0; k < tally->labels->class_count; k++) {
        const efv_class_counts *counts = &tally->classes[k];
        classes[k] =
            (efv_class_figures){.count = counts->members,
                                .precision = efv_ratio((double)counts->found, counts->predicted),
                                .recall = efv_ratio((double)counts->found, counts->members),
                                .ap = NAN};
        EFV_KEEP_TEXT(context, tally->evaluation, classes[k].name, tally->labels->class_names[k]);
    }
    return EFV_OK;
}

/* The mean of the folds that have a metric. */
static double headline(const efv_tally *tally) {
    double sum = 0;
    size_t measured = 0;
    for (const efv_fold_figures *f = tally->folds; f < tally->folds + fold_records(tally); f++) {
        sum += isnan(f->metric) ? 0 : f->metric;
        measured += !isnan(f->metric);
    }
    return efv_ratio(sum, measured);
}

/* Gives every input its group, and its weight in the mean over the folds. */
static void weigh_by_fold(const efv_tally *tally, efv_term *terms) {
    for (size_t fold = 0, i = 0; fold < fold_records(tally); fold++)
        for (const size_t end = i + tally->folds[fold].count; i < end; i++)
            terms[i] =
                (efv_term){efv_group_of(tally->labels, tally->outcomes[i].input),
                           .weight = efv_ratio(1, fold_records(tally) * tally->folds[fold].count)};
}

static efv_status measure_accuracy(efv_context *context, efv_tally *tally, efv_term *terms,
                                   efv_spread *spread) {
    for (size_t fold = 0, i = 0; fold < fold_records(tally); fold++) {
        double correct = 0;
        for (const size_t end = i + tally->folds[fold].count; i < end; i++)
            correct += tally->outcomes[i].correct;
        tally->folds[fold].metric = efv_ratio(correct, tally->folds[fold].count);
    }
    const double accuracy = headline(tally);
    for (size_t i = 0; i < tally->count; i++)
        terms[i].residual = tally->outcomes[i].correct - accuracy;
    return efv_spread_of_mean(context, terms, tally->count, efv_group_limit(tally->labels), spread);
}

/* Also sets the baselines. */
static efv_status measure_balanced_accuracy(efv_context *context, const efv_tally *tally,
                                            const efv_class_figures *classes, efv_term *terms) {
    const efv_labels *labels = tally->labels;
    efv_evaluation *e = tally->evaluation;
    const efv_class_figures *majority = classes;
    double recalls = 0;
    size_t present = 0;
    for (const efv_class_figures *c = classes; c < classes + labels->class_count; c++) {
        present += c->count > 0;
        recalls += c->count ? c->recall : 0;
        majority = c->count > majority->count ? c : majority;
    }
    e->balanced_accuracy = efv_ratio(recalls, present);
    e->majority_class = majority->name;
    e->baseline = efv_ratio((double)majority->count, tally->count);
    e->balanced_baseline = efv_ratio(1, present);

    for (size_t i = 0; i < tally->count; i++) {
        const efv_outcome *outcome = &tally->outcomes[i];
        const efv_class_figures *own =
            &classes[labels->items[labels->starts[outcome->input]].class_index];
        terms[i].weight = efv_ratio(1, present * own->count);
        terms[i].residual = outcome->correct - own->recall;
    }
    efv_spread spread;
    EFV_TRY(efv_spread_of_mean(context, terms, tally->count, efv_group_limit(labels), &spread));
    e->balanced_interval = efv_interval_around(e->balanced_accuracy, &spread);
    return EFV_OK;
}

/* A fold is named after the one group that it holds out, or else by its number. */
static efv_status keep_folds(efv_context *context, efv_tally *tally) {
    const efv_labels *labels = tally->labels;
    const efv_outcome *outcome = tally->outcomes;
    for (size_t fold = 0; fold < tally->fold_count; fold++) {
        const size_t group = efv_group_of(labels, outcome->input);
        bool one_group = labels->groups && labels->group_names;
        for (size_t i = 0; i < tally->folds[fold].count; i++)
            one_group &= efv_group_of(labels, outcome++->input) == group;
        char number[24];
        snprintf(number, sizeof number, "%zu", fold + 1);
        EFV_KEEP_TEXT(context, tally->evaluation, tally->folds[fold].name,
                      one_group ? labels->group_names[group] : number);
    }
    tally->evaluation->fold_count = tally->fold_count;
    if (tally->fold_count)
        EFV_KEEP(context, tally->evaluation, tally->evaluation->folds, tally->folds,
                 tally->fold_count);
    return EFV_OK;
}

static efv_status measure(efv_context *context, efv_tally *tally, efv_class_figures *classes) {
    EFV_SCOPE(context);
    efv_evaluation *e = tally->evaluation;
    efv_term *terms;
    efv_spread spread;
    EFV_SCRATCH(context, terms, tally->count);
    weigh_by_fold(tally, terms);
    EFV_TRY(measure_accuracy(context, tally, terms, &spread));
    e->group_count = spread.groups;
    e->balanced_accuracy = e->balanced_baseline = NAN;
    e->balanced_interval = (efv_confidence){NAN, NAN};
    EFV_TRY(e->multilabel ? efv_measure_mean_ap(context, tally, classes, &spread)
                          : measure_balanced_accuracy(context, tally, classes, terms));
    e->metric = headline(tally);
    e->interval = efv_interval_around(e->metric, &spread);
    return EFV_OK;
}

efv_status efv_summarise(efv_context *context, efv_tally *tally, efv_evaluation **evaluation) {
    EFV_SCOPE(context);
    if (tally->count == 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "there are no readable inputs");
    efv_evaluation *e = tally->evaluation;
    e->multilabel = tally->labels->multilabel;
    e->count = tally->count;
    e->class_count = tally->labels->class_count;
    efv_class_figures *classes;
    EFV_SCRATCH(context, classes, e->class_count);
    EFV_TRY(measure_classes(context, tally, classes));
    EFV_TRY(measure(context, tally, classes));
    EFV_KEEP(context, e, e->classes, classes, e->class_count);
    if (tally->confusion)
        EFV_KEEP(context, e, e->confusion, tally->confusion, e->class_count * e->class_count);
    EFV_TRY(keep_folds(context, tally));
    EFV_TRY(efv_auroc_finish(context, &tally->auroc, e));
    EFV_TRY(efv_probability_tally_finish(context, &tally->probabilities, e));
    EFV_TRY(efv_answer_log_finish(context, &tally->answers));
    *evaluation = EFV_TAKE(tally->evaluation);
    return EFV_OK;
}
