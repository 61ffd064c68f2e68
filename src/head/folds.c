#include "head/folds.h"

#include <math.h>

#include "base/memory.h"
#include "base/random.h"

#define MOST_MOVED 0.2

/* An input, and what decides when its turn comes. */
typedef struct member {
    size_t input, unit, unit_size, rarest_class;
    uint64_t lot;
} member;

static size_t unit_limit(const efv_labels *labels) {
    return labels->groups ? labels->group_count : labels->count;
}

static efv_status count_units(efv_context *context, const efv_labels *labels, size_t **sizes,
                              size_t *present) {
    EFV_SCRATCH_ZEROED(context, *sizes, unit_limit(labels));
    *present = 0;
    for (size_t input = 0; input < labels->count; input++)
        *present += (*sizes)[efv_unit_of(labels, input)]++ == 0;
    return EFV_OK;
}

efv_status efv_count_groups(efv_context *context, const efv_labels *labels, size_t *count) {
    EFV_SCOPE(context);
    size_t *sizes;
    *count = 0;
    return labels->groups ? count_units(context, labels, &sizes, count) : EFV_OK;
}

efv_status efv_settle_units(efv_context *context, efv_labels *labels, size_t *count) {
    EFV_TRY(efv_count_groups(context, labels, count));
    if (*count < 2) {
        labels->groups = NULL;
        *count = labels->count;
    }
    return EFV_OK;
}

static efv_status count_classes(efv_context *context, const efv_labels *labels, size_t **totals) {
    EFV_SCRATCH_ZEROED(context, *totals, labels->class_count);
    for (size_t item = labels->starts[0]; item < labels->starts[labels->count]; item++)
        (*totals)[labels->items[item].class_index] += !labels->items[item].ignored;
    return EFV_OK;
}

static int compare_members(const void *left, const void *right) {
    const member *a = left, *b = right;
    if (a->unit_size != b->unit_size)
        return a->unit_size > b->unit_size ? -1 : 1;
    if (a->rarest_class != b->rarest_class)
        return a->rarest_class < b->rarest_class ? -1 : 1;
    if (a->lot != b->lot)
        return a->lot < b->lot ? -1 : 1;
    return (a->input > b->input) - (a->input < b->input);
}

static size_t rarest_class(const efv_labels *labels, const size_t *totals, size_t input) {
    size_t rarest = SIZE_MAX;
    for (size_t item = labels->starts[input]; item < labels->starts[input + 1]; item++) {
        const efv_label label = labels->items[item];
        if (!label.ignored && (rarest == SIZE_MAX || totals[label.class_index] < totals[rarest]))
            rarest = label.class_index;
    }
    return rarest;
}

/* Puts the largest units first, then single inputs by class, and equals in random order. */
static efv_status line_up(efv_context *context, const efv_labels *labels, const size_t *totals,
                          const size_t *unit_sizes, uint64_t seed, member **members) {
    EFV_SCRATCH(context, *members, labels->count);
    for (size_t input = 0; input < labels->count; input++) {
        const size_t unit = unit_sizes ? efv_unit_of(labels, input) : input;
        const size_t size = unit_sizes ? unit_sizes[unit] : 1;
        (*members)[input] =
            (member){input, unit, size, size == 1 ? rarest_class(labels, totals, input) : 0,
                     efv_hash(seed, unit)};
    }
    qsort(*members, labels->count, sizeof **members, compare_members);
    return EFV_OK;
}

/* How much of the unit's classes a fold already holds, each as a share of the whole class. */
static double overlap(const efv_labels *labels, const member *unit, const size_t *totals,
                      const uint32_t *held) {
    double sum = 0;
    for (const member *m = unit; m < unit + unit->unit_size; m++)
        for (size_t item = labels->starts[m->input]; item < labels->starts[m->input + 1]; item++) {
            const efv_label label = labels->items[item];
            if (!label.ignored)
                sum += (double)held[label.class_index] / (double)totals[label.class_index];
        }
    return sum;
}

/* Each unit goes to the fold that has least of its classes and, among equals, is smallest. */
static efv_status deal(efv_context *context, const efv_labels *labels, const size_t *unit_sizes,
                       size_t folds, uint64_t seed, uint32_t *fold_of_input) {
    const size_t classes = labels->class_count;
    size_t *totals, *fold_sizes;
    uint32_t *held;
    member *members;
    EFV_TRY(count_classes(context, labels, &totals));
    EFV_TRY(line_up(context, labels, totals, unit_sizes, seed, &members));
    EFV_SCRATCH_ZEROED(context, fold_sizes, folds);
    EFV_SCRATCH_ZEROED(context, held, efv_product(folds, classes));
    for (const member *unit = members; unit < members + labels->count; unit += unit->unit_size) {
        EFV_TRY(efv_check_cancelled(context));
        size_t best = 0;
        double least = INFINITY;
        for (size_t fold = 0; fold < folds; fold++) {
            const double cost = overlap(labels, unit, totals, held + fold * classes);
            if (cost < least || (cost == least && fold_sizes[fold] < fold_sizes[best])) {
                least = cost;
                best = fold;
            }
        }
        fold_sizes[best] += unit->unit_size;
        for (const member *m = unit; m < unit + unit->unit_size; m++) {
            fold_of_input[m->input] = (uint32_t)best;
            for (size_t i = labels->starts[m->input]; i < labels->starts[m->input + 1]; i++)
                held[best * classes + labels->items[i].class_index] += !labels->items[i].ignored;
        }
    }
    return EFV_OK;
}

/* Deals as if there were no groups, and then moves each input to the fold of its group's first.
 * That will do if it moves little of each class, and empties no fold. */
static efv_status deal_and_gather(efv_context *context, const efv_labels *labels, size_t folds,
                                  uint64_t seed, uint32_t *fold_of_input, bool *will_do) {
    EFV_SCOPE(context);
    size_t *totals, *moved, *fold_sizes;
    uint32_t *homes; /* for each group, 1 + its fold */
    EFV_TRY(count_classes(context, labels, &totals));
    EFV_SCRATCH_ZEROED(context, moved, labels->class_count);
    EFV_SCRATCH_ZEROED(context, fold_sizes, folds);
    EFV_SCRATCH_ZEROED(context, homes, labels->group_count);
    EFV_TRY(deal(context, labels, NULL, folds, seed, fold_of_input));
    for (size_t input = 0; input < labels->count; input++) {
        uint32_t *home = &homes[labels->groups[input]];
        *home = *home ?: 1 + fold_of_input[input];
        for (size_t i = labels->starts[input]; i < labels->starts[input + 1]; i++)
            moved[labels->items[i].class_index] += fold_of_input[input] != *home - 1;
        fold_of_input[input] = *home - 1;
        fold_sizes[*home - 1]++;
    }
    *will_do = true;
    for (size_t k = 0; k < labels->class_count; k++)
        *will_do &= (double)moved[k] <= MOST_MOVED * (double)totals[k];
    for (size_t fold = 0; fold < folds; fold++)
        *will_do &= fold_sizes[fold] > 0;
    return EFV_OK;
}

efv_status efv_make_folds(efv_context *context, const efv_labels *labels, size_t folds,
                          uint64_t seed, uint32_t *fold_of_input) {
    EFV_SCOPE(context);
    size_t *sizes, present;
    EFV_TRY(count_units(context, labels, &sizes, &present));
    if (folds == 0 || present < folds)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "cannot make %zu folds from %zu %s; ask for fewer folds", folds, present,
                        labels->groups ? "groups" : "inputs");
    /* A few near-duplicates should not reshuffle all the other inputs, which would move a figure
     * by chance more than they do. */
    bool done = false;
    if (present > folds && labels->groups && !labels->group_names)
        EFV_TRY(deal_and_gather(context, labels, folds, seed, fold_of_input, &done));
    if (present > folds)
        return done ? EFV_OK : deal(context, labels, sizes, folds, seed, fold_of_input);
    size_t *fold_of_unit = sizes;
    for (size_t unit = 0, fold = 0; unit < unit_limit(labels); unit++)
        if (sizes[unit])
            fold_of_unit[unit] = fold++;
    for (size_t input = 0; input < labels->count; input++)
        fold_of_input[input] = (uint32_t)fold_of_unit[efv_unit_of(labels, input)];
    return EFV_OK;
}

efv_status efv_draw_inputs(efv_context *context, const efv_labels *labels, size_t count,
                           uint64_t seed, size_t *inputs) {
    EFV_SCOPE(context);
    size_t *totals;
    member *members;
    EFV_TRY(count_classes(context, labels, &totals));
    EFV_TRY(line_up(context, labels, totals, NULL, seed, &members));
    for (size_t i = 0; i < count; i++)
        inputs[i] = members[efv_stratified(~seed, i, count, labels->count)].input;
    return EFV_OK;
}
