/* An input is strange if no class claims it, or if it is remote from the training vectors:
 *
 *     strangeness = 0.7 remoteness / its spread - best score / its spread,
 *
 * with the spreads of the held-out inputs. A multi-label input may rightly be of no class, so there
 * only the remoteness counts. */
#include "head/familiarity.h"

#include "base/array.h"
#include "base/number.h"
#include "head/folds.h"
#include "head/metrics.h"
#include "head/stored.h"
#include "head/tail.h"

enum { MOST_HELD_OUT = 4096 };

#define REMOTENESS_SHARE 0.7
#define STRANGENESS "familiarity/strangeness"

void efv_familiarity_close(efv_familiarity *familiarity) {
    efv_prototypes_close(&familiarity->prototypes);
    free(familiarity->strangeness);
}

static float strangeness(const efv_familiarity *f, double remoteness, double best_score) {
    return (float)(f->remoteness_weight * remoteness - f->score_weight * best_score);
}

efv_status efv_familiarity_measure(efv_context *context, const efv_familiarity *f, efv_isa isa,
                                   const float *vector, float best_score, float *share) {
    float remoteness;
    EFV_TRY(efv_remoteness(context, &f->prototypes, isa, vector, &remoteness));
    *share =
        (float)efv_tail_share(f->strangeness, f->count, strangeness(f, remoteness, best_score));
    return EFV_OK;
}

efv_status efv_familiarity_of(efv_context *context, const efv_familiarity *f, efv_isa isa,
                              const float *vector, const float *scores, size_t class_count,
                              float *share) {
    return efv_familiarity_measure(context, f, isa, vector,
                                   scores[efv_best_class(scores, class_count)], share);
}

/* One over the distance between the first and last deciles, which a few wild values cannot move.
 * The floor is for values that differ only by rounding. */
static efv_status inverse_spread(efv_context *context, const float *values, size_t count,
                                 double *inverse) {
    EFV_SCOPE(context);
    double *sorted;
    EFV_SCRATCH(context, sorted, count);
    for (size_t i = 0; i < count; i++)
        sorted[i] = values[i];
    qsort(sorted, count, sizeof *sorted, efv_compare_doubles);
    *inverse = 1 / fmax(sorted[count - 1 - count / 10] - sorted[count / 10], 1e-4);
    return EFV_OK;
}

static efv_status rank_held_out(efv_context *context, bool multilabel, float *remoteness,
                                float *best_scores, size_t count, efv_familiarity *f) {
    for (size_t i = 0; i < count; i++)
        if (isfinite(remoteness[i]) && isfinite(best_scores[i])) {
            remoteness[f->count] = remoteness[i];
            best_scores[f->count++] = best_scores[i];
        }
    if (f->count < 2)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "reject needs two training inputs or more to compare");
    EFV_TRY(inverse_spread(context, remoteness, f->count, &f->remoteness_weight));
    f->remoteness_weight *= REMOTENESS_SHARE;
    if (!multilabel)
        EFV_TRY(inverse_spread(context, best_scores, f->count, &f->score_weight));
    EFV_NEW(context, f->strangeness, f->count);
    for (size_t i = 0; i < f->count; i++)
        f->strangeness[i] = strangeness(f, remoteness[i], best_scores[i]);
    qsort(f->strangeness, f->count, sizeof *f->strangeness, efv_compare_floats);
    return EFV_OK;
}

/* Lists up to `most` of the inputs, in proportion from each class. */
static efv_status draw(efv_context *context, const efv_labels *labels, size_t most, uint64_t seed,
                       size_t **drawn, size_t *count) {
    *count = EFV_MIN(labels->count, most);
    EFV_SCRATCH(context, *drawn, *count);
    return efv_draw_inputs(context, labels, *count, seed, *drawn);
}

efv_status efv_familiarity_learn(efv_context *context, const efv_subset *vectors,
                                 const efv_labels *labels, const float *scores, uint64_t seed,
                                 efv_familiarity *f) {
    EFV_SCOPE(context);
    size_t *drawn, count, *chosen, chosen_count, groups;
    efv_subset subset;
    efv_labels own;
    EFV_TRY(draw(context, labels, MOST_HELD_OUT, seed, &drawn, &count));
    EFV_TRY(efv_subset_select(context, vectors, drawn, count, &subset));
    EFV_TRY(efv_labels_select(context, labels, drawn, count, &own));
    EFV_TRY(efv_count_groups(context, &own, &groups));
    EFV_TRY(draw(context, &own, EFV_MOST_PROTOTYPES, seed, &chosen, &chosen_count));

    float *remoteness, *best_scores;
    EFV_SCRATCH(context, remoteness, count);
    EFV_SCRATCH(context, best_scores, count);
    /* As in the search for C, a single group is split. */
    EFV_TRY(efv_prototypes_learn(context, &subset, groups > 1 ? own.groups : NULL, chosen,
                                 chosen_count, &f->prototypes, remoteness));
    for (size_t i = 0; i < count; i++) {
        const float *row = scores + drawn[i] * labels->class_count;
        best_scores[i] = row[efv_best_class(row, labels->class_count)];
    }
    return rank_held_out(context, labels->multilabel, remoteness, best_scores, count, f);
}

void efv_familiarity_list(const efv_familiarity *f,
                          efv_named_array arrays[EFV_FAMILIARITY_ARRAYS]) {
    if (!f->count)
        return;
    arrays[0] =
        (efv_named_array){STRANGENESS, {f->strangeness, EFV_FLOAT32, 1, .shape = {f->count}}};
    efv_prototypes_list(&f->prototypes, arrays + 1);
}

bool efv_familiarity_describe(const efv_familiarity *f, json_t *header) {
    return !f->count || json_object_set_new(header, "familiarity",
                                            json_pack("{sf sf sf}", "unit", f->prototypes.unit,
                                                      "remoteness_weight", f->remoteness_weight,
                                                      "score_weight", f->score_weight)) == 0;
}

efv_status efv_familiarity_restore(efv_context *context, const json_t *header,
                                   const efv_archive *archive, size_t dimension,
                                   efv_familiarity *f) {
    json_t *json = json_object_get(header, "familiarity");
    if (!json)
        return EFV_OK;
    const efv_array *stored = efv_find_array(archive->arrays, archive->count, STRANGENESS);
    double unit;
    if (!stored || !stored->shape[0] || stored->shape[0] > MOST_HELD_OUT ||
        json_unpack(json, "{sF sF sF}", "unit", &unit, "remoteness_weight", &f->remoteness_weight,
                    "score_weight", &f->score_weight) != 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the model's familiarity is incomplete");
    EFV_TRY(efv_prototypes_restore(context, archive, dimension, unit, &f->prototypes));
    f->count = stored->shape[0];
    EFV_NEW(context, f->strangeness, f->count);
    efv_named_array arrays[EFV_FAMILIARITY_ARRAYS];
    efv_familiarity_list(f, arrays);
    return efv_fill_arrays(context, archive, arrays, 1);
}
