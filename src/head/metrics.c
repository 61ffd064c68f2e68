#include "head/metrics.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

size_t efv_best_class(const float *scores, size_t classes) {
    size_t best = 0;
    for (size_t i = 1; i < classes; i++)
        if (scores[i] > scores[best])
            best = i;
    return best;
}

typedef struct ranked {
    float score;
    bool positive;
    double weight;
} ranked;

static int by_falling_score(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    return (a->score < b->score) - (a->score > b->score);
}

static efv_labels without_weights(const efv_labels *labels) {
    efv_labels plain = *labels;
    plain.weights = NULL;
    return plain;
}

static efv_status weighted_average_precision(efv_context *context, const efv_labels *labels,
                                             const float *scores, size_t class_index, double *ap,
                                             double *curve) {
    EFV_SCOPE(context);
    ranked *ranking;
    EFV_SCRATCH(context, ranking, labels->count);
    size_t count = 0;
    for (size_t input = 0; input < labels->count; input++) {
        const int target = efv_target(labels, input, class_index);
        const float score = scores[input * labels->class_count + class_index];
        const double weight = efv_input_weight(labels, input);
        if (target && weight > 0)
            ranking[count++] = (ranked){isnan(score) ? -INFINITY : score, target > 0, weight};
    }
    qsort(ranking, count, sizeof *ranking, by_falling_score);
    double positives = 0, found = 0, seen = 0;
    for (size_t i = 0; i < count; i++)
        positives += ranking[i].positive * ranking[i].weight;

    enum { LAST = EFV_CURVE_POINTS - 1, VOC_POINTS = 11 };
    double precisions[EFV_CURVE_POINTS] = {0};
    for (size_t i = 0; positives > 0 && i < count; i++) {
        found += ranking[i].positive * ranking[i].weight;
        seen += ranking[i].weight;
        /* No threshold parts equal scores, so the order of the inputs cannot matter. */
        if (i + 1 < count && ranking[i + 1].score == ranking[i].score)
            continue;
        double *at_recall = &precisions[(size_t)(found * LAST / positives + 1e-11)];
        *at_recall = fmax(*at_recall, found / seen);
    }
    for (size_t point = LAST; point > 0; point--)
        precisions[point - 1] = fmax(precisions[point - 1], precisions[point]);
    double sum = 0;
    for (size_t point = 0; point <= LAST; point += LAST / (VOC_POINTS - 1))
        sum += precisions[point];
    *ap = positives > 0 ? sum / VOC_POINTS : NAN;
    if (curve)
        memcpy(curve, precisions, sizeof precisions);
    return EFV_OK;
}

efv_status efv_average_precision(efv_context *context, const efv_labels *labels,
                                 const float *scores, size_t class_index, double *ap,
                                 double *curve) {
    const efv_labels plain = without_weights(labels);
    return weighted_average_precision(context, &plain, scores, class_index, ap, curve);
}

efv_status efv_validation_metric(efv_context *context, const efv_labels *labels,
                                 const float *scores, double *metric) {
    const size_t classes = labels->class_count;
    double sum = 0, count = 0;
    if (labels->multilabel) {
        for (size_t class_index = 0; class_index < classes; class_index++) {
            double ap;
            EFV_TRY(efv_check_cancelled(context));
            EFV_TRY(weighted_average_precision(context, labels, scores, class_index, &ap, NULL));
            sum += isnan(ap) ? 0 : ap;
            count += !isnan(ap);
        }
    } else {
        for (size_t i = 0; i < labels->count; i++) {
            const bool right =
                efv_target(labels, i, efv_best_class(scores + i * classes, classes)) > 0;
            sum += right * efv_input_weight(labels, i);
            count += efv_input_weight(labels, i);
        }
    }
    *metric = count > 0 ? sum / count : NAN;
    return EFV_OK;
}

efv_status efv_headline_metric(efv_context *context, const efv_labels *labels, const float *scores,
                               double *metric) {
    const efv_labels plain = without_weights(labels);
    return efv_validation_metric(context, &plain, scores, metric);
}
