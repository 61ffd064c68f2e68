#include "job/evaluate/auroc.h"

#include <math.h>
#include <string.h>

#include "job/regions.h"

/* Every image counts alike, at this size. Its pixels are binned by the leading bits of their
 * scores.
 */
enum { SIDE = 256, BIN_BITS = 18, BINS = 1 << BIN_BITS };

efv_status efv_auroc_begin(efv_context *context, const efv_dataset *dataset,
                           efv_auroc_tally *tally) {
    *tally = (efv_auroc_tally){.dataset = dataset};
    EFV_SCRATCH(context, tally->images, dataset->count);
    if (dataset->region_count)
        EFV_SCRATCH_ZEROED(context, tally->pixels, (size_t)2 * BINS);
    return EFV_OK;
}

void efv_auroc_add_image(efv_auroc_tally *tally, float score, bool anomalous) {
    tally->images[tally->image_count++] = (efv_ranked){score, anomalous, .weight = 1};
}

/* Rises with the score. */
static size_t bin_of(float score) {
    uint32_t bits;
    memcpy(&bits, &score, sizeof bits);
    return (signbit(score) ? ~bits : bits | 1U << 31) >> (32 - BIN_BITS);
}

efv_status efv_auroc_add_pixels(efv_context *context, efv_auroc_tally *tally, size_t input,
                                const efv_field_shape *shape, const efv_evidence *evidence) {
    EFV_SCOPE(context);
    const efv_grid_values scores = {shape->rows, shape->columns, evidence->strongest};
    uint8_t *covered;
    EFV_SCRATCH(context, covered, (size_t)SIDE * SIDE);
    EFV_TRY(efv_read_region(context, tally->dataset, input, evidence->sides, SIDE, SIDE, covered));
    for (size_t y = 0; y < SIDE; y++)
        for (size_t x = 0; x < SIDE; x++) {
            const float score =
                efv_interpolate(&scores, ((double)x + 0.5) / SIDE, ((double)y + 0.5) / SIDE);
            if (!isnan(score))
                tally->pixels[2 * bin_of(score) + (covered[y * SIDE + x] > UINT8_MAX / 2)]++;
        }
    return EFV_OK;
}

/* A tie counts a half. NaN unless both kinds are there. */
static double area_under_curve(efv_ranked *ranking, size_t count) {
    efv_sort_ranking(ranking, count);
    double positives = 0, negatives = 0, area = 0;
    for (size_t i = 0; i < count;) {
        double tied[2] = {0};
        do
            tied[ranking[i].positive] += ranking[i].weight;
        while (++i < count && ranking[i].score == ranking[i - 1].score);
        area += tied[false] * (positives + tied[true] / 2);
        negatives += tied[false];
        positives += tied[true];
    }
    return positives > 0 && negatives > 0 ? area / (positives * negatives) : NAN;
}

efv_status efv_auroc_finish(efv_context *context, efv_auroc_tally *tally,
                            efv_evaluation *evaluation) {
    EFV_SCOPE(context);
    const size_t entries = tally->pixels ? (size_t)2 * BINS : 0;
    efv_ranked *bins;
    size_t count = 0;
    EFV_SCRATCH(context, bins, entries);
    for (size_t i = 0; i < entries; i++)
        if (tally->pixels[i] > 0)
            bins[count++] = (efv_ranked){(float)(i >> 1), i & 1, .weight = tally->pixels[i]};
    evaluation->pixel_auroc = area_under_curve(bins, count);
    if (tally->pixels && isnan(evaluation->pixel_auroc))
        efv_notice(context, "there is no pixel AUROC, as the masks are all black or all white");
    evaluation->image_auroc = area_under_curve(tally->images, tally->image_count);
    return EFV_OK;
}
