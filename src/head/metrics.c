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

static int by_falling_score(const void *left, const void *right) {
    const efv_ranked *a = left, *b = right;
    return (a->score < b->score) - (a->score > b->score);
}

void efv_sort_ranking(efv_ranked *ranking, size_t count) {
    for (size_t i = 0; i < count; i++)
        ranking[i].score = fmaxf(ranking[i].score, -INFINITY);
    qsort(ranking, count, sizeof *ranking, by_falling_score);
}

double efv_average_precision(const efv_ranked *ranking, size_t count, double *curve) {
    double positives = 0, found = 0, seen = 0, noted = 0;
    for (size_t i = 0; i < count; i++)
        positives += ranking[i].positive * ranking[i].weight;

    enum { LAST = EFV_CURVE_POINTS - 1, VOC_POINTS = 11 };
    double precisions[EFV_CURVE_POINTS] = {0};
    for (size_t i = 0; noted < positives && i < count; i++) {
        found += ranking[i].positive * ranking[i].weight;
        seen += ranking[i].weight;
        /* No threshold parts equal scores, so the order of the inputs cannot matter. */
        if (found == noted || (i + 1 < count && ranking[i + 1].score == ranking[i].score))
            continue;
        noted = found;
        double *at_recall = &precisions[(size_t)(found * LAST / positives + 1e-11)];
        *at_recall = fmax(*at_recall, found / seen);
    }
    for (size_t point = LAST; point > 0; point--)
        precisions[point - 1] = fmax(precisions[point - 1], precisions[point]);
    double sum = 0;
    for (size_t point = 0; point <= LAST; point += LAST / (VOC_POINTS - 1))
        sum += precisions[point];
    if (curve)
        memcpy(curve, precisions, sizeof precisions);
    return positives > 0 ? sum / VOC_POINTS : NAN;
}

static double class_ap(const efv_labels *labels, const float *scores, size_t class_index,
                       efv_ranked *ranking) {
    size_t count = 0;
    for (size_t input = 0; input < labels->count; input++) {
        const int target = efv_target(labels, input, class_index);
        if (target)
            ranking[count++] = (efv_ranked){scores[input * labels->class_count + class_index],
                                            target > 0, .weight = efv_input_weight(labels, input)};
    }
    efv_sort_ranking(ranking, count);
    return efv_average_precision(ranking, count, NULL);
}

efv_status efv_validation_metric(efv_context *context, const efv_labels *labels,
                                 const float *scores, double *metric) {
    const size_t classes = labels->class_count;
    double sum = 0, count = 0;
    if (labels->multilabel) {
        EFV_SCOPE(context);
        efv_ranked *ranking;
        EFV_SCRATCH(context, ranking, labels->count);
        for (size_t class_index = 0; class_index < classes; class_index++) {
            EFV_TRY(efv_check_cancelled(context));
            const double ap = class_ap(labels, scores, class_index, ranking);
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
