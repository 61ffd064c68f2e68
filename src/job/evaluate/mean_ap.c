/* The mean AP is no mean over inputs, so its variance comes from the jackknife. The groups are
 * dealt into P parts; with m_p the figure without part p, and m the mean of those,
 *
 *     v = (P - 1) / P sum_p (m_p - m)^2. */
#include "job/evaluate/mean_ap.h"

#include "head/metrics.h"

enum { MOST_PARTS = 20 };

/* A mean of those values that are not NaN. */
typedef struct mean {
    double sum;
    size_t count;
} mean;

static void include(mean *m, double value) {
    m->sum += isnan(value) ? 0 : value;
    m->count += !isnan(value);
}

typedef struct measuring {
    const efv_tally *tally;
    size_t part_count;
    uint8_t *parts; /* of each scored input */
    float *column;
    efv_ranked *ranking;
    mean *folds, without_part[MOST_PARTS], baseline;
} measuring;

static efv_status deal_parts(efv_context *context, measuring *m) {
    EFV_SCOPE(context);
    const efv_tally *tally = m->tally;
    uint8_t *dealt; /* for each group, 1 + its part */
    EFV_SCRATCH_ZEROED(context, dealt, efv_group_limit(tally->labels));
    for (size_t i = 0, groups = 0; i < tally->count; i++) {
        uint8_t *own = &dealt[efv_group_of(tally->labels, tally->outcomes[i].input)];
        *own = *own ?: (uint8_t)(1 + groups++ % m->part_count);
        m->parts[i] = *own - 1;
    }
    return EFV_OK;
}

/* Ranks a run of the scored inputs by the column, and returns how many are not ignored. */
static size_t rank(measuring *m, size_t class_index, size_t first, size_t count) {
    size_t ranked = 0;
    for (size_t i = first; i < first + count; i++) {
        const int target = efv_target(m->tally->labels, m->tally->outcomes[i].input, class_index);
        if (target)
            m->ranking[ranked++] = (efv_ranked){m->column[i], target > 0, m->parts[i], 1};
    }
    efv_sort_ranking(m->ranking, ranked);
    return ranked;
}

static efv_status measure_class(efv_context *context, measuring *m, size_t class_index,
                                efv_class_figures *figures) {
    const efv_tally *tally = m->tally;
    EFV_TRY(efv_check_cancelled(context));
    EFV_TRY(efv_score_table_read(context, &tally->table, class_index, m->column));
    const size_t count = rank(m, class_index, 0, tally->count);
    double curve[EFV_CURVE_POINTS];
    figures->ap = efv_average_precision(m->ranking, count, curve);
    EFV_KEEP(context, tally->evaluation, figures->curve, curve, EFV_CURVE_POINTS);
    include(&m->baseline, efv_ratio((double)figures->count, count));
    for (size_t part = 0; part < m->part_count; part++) {
        for (size_t i = 0; i < count; i++)
            m->ranking[i].weight = m->ranking[i].part != part;
        /* A class whose inputs all lie in this part stays in the mean, unchanged. */
        const double ap = efv_average_precision(m->ranking, count, NULL);
        include(&m->without_part[part], isnan(ap) ? figures->ap : ap);
    }
    if (tally->fold_count == 0)
        include(m->folds, figures->ap);
    for (size_t fold = 0, first = 0; fold < tally->fold_count; first += tally->folds[fold++].count)
        include(&m->folds[fold],
                efv_average_precision(m->ranking,
                                      rank(m, class_index, first, tally->folds[fold].count), NULL));
    return EFV_OK;
}

static double jackknife_variance(const measuring *m) {
    const double parts = (double)m->part_count;
    double sum = 0, squares = 0;
    for (size_t part = 0; part < m->part_count; part++) {
        const double figure = efv_ratio(m->without_part[part].sum, m->without_part[part].count);
        sum += figure;
        squares += figure * figure;
    }
    return (parts - 1) / parts * fmax(squares - sum * sum / parts, 0);
}

efv_status efv_measure_mean_ap(efv_context *context, efv_tally *tally, efv_class_figures *classes,
                               efv_spread *spread) {
    EFV_SCOPE(context);
    const size_t folds = EFV_MAX(tally->fold_count, 1);
    measuring m = {tally, .part_count = EFV_MIN(spread->groups, (size_t)MOST_PARTS)};
    EFV_SCRATCH(context, m.parts, tally->count);
    EFV_SCRATCH(context, m.column, tally->count);
    EFV_SCRATCH(context, m.ranking, tally->count);
    EFV_SCRATCH_ZEROED(context, m.folds, folds);
    EFV_TRY(deal_parts(context, &m));
    for (size_t k = 0; k < tally->labels->class_count; k++)
        if (classes[k].count)
            EFV_TRY(measure_class(context, &m, k, &classes[k]));
    for (size_t fold = 0; fold < folds; fold++)
        tally->folds[fold].metric = efv_ratio(m.folds[fold].sum, m.folds[fold].count);
    tally->evaluation->baseline = efv_ratio(m.baseline.sum, m.baseline.count);
    spread->variance = jackknife_variance(&m);
    spread->groups = m.part_count;
    return EFV_OK;
}
