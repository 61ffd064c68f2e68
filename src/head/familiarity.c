/* There are three signs that an input is strange: no class claims it, it is remote from the
 * training vectors, and its scores s are unlike the usual ones u of its best class. With each term
 * divided by its spread among the held-out inputs,
 *
 *     strangeness = -max s + 0.3 remoteness + 0.15 |s - u|.
 *
 * A multi-label input may rightly be of no class, so there only the remoteness counts. */
#include "head/familiarity.h"

#include "base/array.h"
#include "base/number.h"
#include "head/folds.h"
#include "head/metrics.h"
#include "head/stored.h"
#include "head/tail.h"

enum { MOST_HELD_OUT = 4096, MOST_USUAL_ROWS = 256 };
enum { UNCLAIMED, REMOTE, UNUSUAL };

#define STRANGENESS "familiarity/strangeness"
#define USUAL_SCORES "familiarity/usual_scores"

static const double shares[EFV_STRANGE_SIGNS] = {[UNCLAIMED] = 1, [REMOTE] = 0.3, [UNUSUAL] = 0.15};

typedef struct signs {
    double of[EFV_STRANGE_SIGNS];
} signs;

void efv_familiarity_close(efv_familiarity *familiarity) {
    efv_prototypes_close(&familiarity->prototypes);
    free(familiarity->usual_scores);
    free(familiarity->strangeness);
}

static signs signs_of(const efv_familiarity *f, const float *scores, size_t best, float remoteness,
                      const float *usual) {
    double square = 0;
    for (size_t k = 0; k < f->usual_count; k++)
        square += ((double)scores[k] - usual[k]) * ((double)scores[k] - usual[k]);
    return (signs){{[UNCLAIMED] = -scores[best], [REMOTE] = remoteness, [UNUSUAL] = sqrt(square)}};
}

static float strangeness(const efv_familiarity *f, signs s) {
    double sum = 0;
    for (size_t i = 0; i < EFV_STRANGE_SIGNS; i++)
        sum += f->weights[i] * s.of[i];
    return (float)sum;
}

efv_status efv_familiarity_of(efv_context *context, const efv_familiarity *f, efv_isa isa,
                              const float *vector, const float *scores, size_t class_count,
                              float *share) {
    float remoteness;
    EFV_TRY(efv_remoteness(context, &f->prototypes, isa, vector, &remoteness));
    const size_t best = efv_best_class(scores, class_count);
    const signs s = signs_of(f, scores, best, remoteness, f->usual_scores + best * f->usual_count);
    *share = (float)efv_tail_share(f->strangeness, f->count, strangeness(f, s));
    return EFV_OK;
}

/* Learning --------------------------------------------------------------------------------- */

/* Some of the held-out inputs. */
typedef struct witnesses {
    efv_labels labels; /* without groups if there is only one, as in the search for C */
    const float **scores;
} witnesses;

/* The mean scores of a class's inputs outside the group of `judged`, which may be SIZE_MAX for
 * none. The scores that the class aims at count as one more input, so there is always a mean. */
static void find_usual_scores(const witnesses *w, size_t class_index, size_t judged, float *usual) {
    const efv_labels *labels = &w->labels;
    float count = 1;
    for (size_t k = 0; k < labels->class_count; k++)
        usual[k] = k == class_index ? 1 : -1;
    for (size_t i = 0; i < labels->count; i++) {
        if (efv_target(labels, i, class_index) <= 0 ||
            (judged != SIZE_MAX && efv_unit_of(labels, i) == efv_unit_of(labels, judged)))
            continue;
        count++;
        for (size_t k = 0; k < labels->class_count; k++)
            usual[k] += w->scores[i][k];
    }
    for (size_t k = 0; k < labels->class_count; k++)
        usual[k] /= count;
}

/* Lists the signs of those inputs that could be compared with others. */
static efv_status gather_signs(efv_context *context, const witnesses *w, const float *remoteness,
                               efv_familiarity *f, signs *all) {
    const size_t classes = w->labels.class_count;
    f->usual_count = w->labels.multilabel || classes > MOST_USUAL_ROWS ? 0 : classes;
    EFV_NEW(context, f->usual_scores, f->usual_count * classes);
    for (size_t k = 0; k < f->usual_count; k++)
        find_usual_scores(w, k, SIZE_MAX, f->usual_scores + k * classes);
    for (size_t i = 0; i < w->labels.count; i++) {
        float usual[MOST_USUAL_ROWS];
        const size_t best = efv_best_class(w->scores[i], classes);
        EFV_TRY(efv_check_cancelled(context));
        if (f->usual_count)
            find_usual_scores(w, best, i, usual);
        const signs s = signs_of(f, w->scores[i], best, remoteness[i], usual);
        if (isfinite(s.of[UNCLAIMED] + s.of[REMOTE] + s.of[UNUSUAL]))
            all[f->count++] = s;
    }
    return EFV_OK;
}

/* The distance between the first and last deciles, which a few wild values cannot move. The floor
 * is for values that differ only by rounding. */
static double spread(double *values, size_t count) {
    qsort(values, count, sizeof *values, efv_compare_doubles);
    return fmax(values[count - 1 - count / 10] - values[count / 10], 1e-4);
}

static efv_status rank_held_out(efv_context *context, const witnesses *w, const float *remoteness,
                                efv_familiarity *f) {
    signs *all;
    double *values;
    EFV_SCRATCH(context, all, w->labels.count);
    EFV_SCRATCH(context, values, w->labels.count);
    EFV_TRY(gather_signs(context, w, remoteness, f, all));
    if (f->count < 2)
        return EFV_FAIL(context, EFV_ERROR_INPUT,
                        "reject needs two training inputs or more to compare");
    for (size_t sign = 0; sign < EFV_STRANGE_SIGNS; sign++) {
        for (size_t i = 0; i < f->count; i++)
            values[i] = all[i].of[sign];
        if (sign == REMOTE || !w->labels.multilabel)
            f->weights[sign] = shares[sign] / spread(values, f->count);
    }
    EFV_NEW(context, f->strangeness, f->count);
    for (size_t i = 0; i < f->count; i++)
        f->strangeness[i] = strangeness(f, all[i]);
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
    size_t *drawn, count, *chosen, chosen_count;
    efv_subset subset;
    witnesses w;
    float *remoteness;
    EFV_TRY(draw(context, labels, MOST_HELD_OUT, seed, &drawn, &count));
    EFV_TRY(efv_subset_select(context, vectors, drawn, count, &subset));
    EFV_TRY(efv_labels_select(context, labels, drawn, count, &w.labels));
    EFV_TRY(efv_settle_units(context, &w.labels, &(size_t){0}));
    EFV_SCRATCH(context, w.scores, count);
    for (size_t i = 0; i < count; i++)
        w.scores[i] = scores + drawn[i] * labels->class_count;

    EFV_SCRATCH(context, remoteness, count);
    EFV_TRY(draw(context, &w.labels, EFV_MOST_PROTOTYPES, seed, &chosen, &chosen_count));
    EFV_TRY(efv_prototypes_learn(context, &subset, w.labels.groups, chosen, chosen_count,
                                 &f->prototypes, remoteness));
    return rank_held_out(context, &w, remoteness, f);
}

/* Storing ---------------------------------------------------------------------------------- */

/* The usual scores come last, since they may be absent. */
void efv_familiarity_list(const efv_familiarity *f,
                          efv_named_array arrays[EFV_FAMILIARITY_ARRAYS]) {
    if (!f->count)
        return;
    arrays[0] =
        (efv_named_array){STRANGENESS, {f->strangeness, EFV_FLOAT32, 1, .shape = {f->count}}};
    efv_prototypes_list(&f->prototypes, arrays + 1);
    if (f->usual_count)
        arrays[EFV_FAMILIARITY_ARRAYS - 1] = (efv_named_array){
            USUAL_SCORES,
            {f->usual_scores, EFV_FLOAT32, 2, .shape = {f->usual_count, f->usual_count}}};
}

bool efv_familiarity_describe(const efv_familiarity *f, json_t *header) {
    if (!f->count)
        return true;
    json_t *json = json_pack("{s[fff]}", "weights", f->weights[0], f->weights[1], f->weights[2]);
    return json_object_set_new(header, "familiarity", json) == 0 &&
           efv_prototypes_describe(&f->prototypes, json);
}

efv_status efv_familiarity_restore(efv_context *context, const json_t *header,
                                   const efv_archive *archive, size_t dimension,
                                   efv_familiarity *f) {
    json_t *json = json_object_get(header, "familiarity");
    if (!json)
        return EFV_OK;
    const efv_array *stored = efv_find_array(archive->arrays, archive->count, STRANGENESS);
    if (efv_find_array(archive->arrays, archive->count, USUAL_SCORES))
        f->usual_count = json_array_size(json_object_get(header, "classes"));
    if (!stored || !stored->shape[0] || stored->shape[0] > MOST_HELD_OUT ||
        f->usual_count > MOST_USUAL_ROWS ||
        json_unpack(json, "{s[FFF]}", "weights", f->weights, f->weights + 1, f->weights + 2) != 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the model's familiarity is incomplete");
    EFV_TRY(efv_prototypes_restore(context, json, archive, dimension, &f->prototypes));
    f->count = stored->shape[0];
    EFV_NEW(context, f->strangeness, f->count);
    EFV_NEW(context, f->usual_scores, f->usual_count * f->usual_count);
    efv_named_array arrays[EFV_FAMILIARITY_ARRAYS];
    efv_familiarity_list(f, arrays);
    EFV_TRY(efv_fill_arrays(context, archive, arrays, 1));
    return efv_fill_arrays(context, archive, arrays + EFV_FAMILIARITY_ARRAYS - 1,
                           f->usual_count > 0);
}
