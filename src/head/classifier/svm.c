/* Each choice made here shapes the collective steps, so it rests only on what all ranks know: the
 * labels, the dimension and the least of their memories. */
#include "head/classifier/svm.h"

#include "base/team.h"
#include "head/classifier/choose.h"
#include "head/classifier/kernels.h"
#include "head/classifier/search.h"
#include "head/folds.h"

enum {
    SEARCHED_VECTORS = 6144,
    GRAM_VECTORS_PER_CLASS = 512,
    GRAM_VECTORS_PER_ENTRY = 4,
    FEWEST_FOR_GRAM = 1024,
    FEWEST_SEARCHED = 64,
    MAX_PASSES = 1000
};

_Static_assert((int)EFV_MOST_GRAM_VECTORS <= (int)EFV_MAX_COORDINATES,
               "the kernels must reach every vector");

/* The Gram matrix costs the square of the number of vectors, but serves every class and every C.
 * Its rows are read in no order, so only one that the system is likely to cache may go to disk. */
static bool gram_pays(const efv_problems *problems, size_t memory) {
    const size_t count = problems->subset->count;
    const size_t limit = EFV_MIN(GRAM_VECTORS_PER_CLASS * problems->classes,
                                 GRAM_VECTORS_PER_ENTRY * problems->subset->layout->dimension);
    return count <= SEARCHED_VECTORS || (count <= EFV_MIN(limit, (size_t)EFV_MOST_GRAM_VECTORS) &&
                                         efv_gram_solver_fits(problems, memory));
}

/* The first solver that fits in memory. Newton's method leads if `ill_conditioned`. */
static const efv_solver *choose_solver(const efv_problems *problems, size_t memory,
                                       bool ill_conditioned) {
    const efv_solver *const preferred[] = {ill_conditioned ? &efv_newton_solver : NULL,
                                           gram_pays(problems, memory) ? &efv_gram_solver : NULL,
                                           &efv_newton_solver};
    for (size_t i = 0; i < EFV_COUNT(preferred); i++)
        if (preferred[i] && preferred[i]->least_memory(problems) <= memory)
            return preferred[i];
    return &efv_stream_solver;
}

static size_t score_bytes(const efv_problems *problems, size_t vectors) {
    return vectors * problems->labels->class_count * sizeof(float);
}

static size_t held_out_bytes(const efv_problems *problems, size_t vectors) {
    return score_bytes(problems, vectors) + vectors * sizeof(size_t);
}

typedef struct opened {
    const efv_solver *solver;
    void *state;
} opened;

static void close_solver(opened *open) {
    if (open->state)
        open->solver->close(open->state);
}

/* Cross-validates if the problems have room for scores, choosing C if it is still open. Then learns
 * the weights if they have room for those. */
static efv_status run(efv_context *context, const efv_solver *solver, size_t memory,
                      efv_problems *problems) {
    EFV_SCOPE(context);
    efv_scratch_trim(context);
    const size_t steps = isnan(problems->c) ? EFV_C_STEPS : 0;
    const size_t for_search = EFV_MIN(steps * score_bytes(problems, problems->subset->count),
                                      efv_spare(memory, solver->least_memory(problems)) / 8);
    EFV_CLEANUP(close_solver) opened open = {solver, NULL};
    EFV_TRY(solver->open(context, problems, memory - for_search, &open.state));
    void *state = open.state;
    if (problems->scores)
        EFV_TRY(steps ? efv_search_c(context, solver, state, for_search, problems)
                      : efv_hold_out(context, solver, state, problems));
    problems->scores = NULL;
    problems->tolerance = efv_final_tolerance(problems->c);
    return problems->weights ? solver->solve(context, state, problems) : EFV_OK;
}

/* A search is many times faster over a Gram matrix, which is worth searching fewer vectors for. */
static size_t count_searched(const efv_problems *all, size_t memory) {
    efv_subset subset = *all->subset;
    efv_problems trial = *all;
    trial.subset = &subset;
    trial.scores = &(float){0}; /* it will cross-validate */
    if (!gram_pays(&trial, efv_spare(memory, held_out_bytes(all, subset.count))))
        subset.count = SEARCHED_VECTORS;
    const size_t most = subset.count;
    for (; subset.count == most || subset.count >= FEWEST_FOR_GRAM; subset.count /= 2)
        if (efv_gram_solver.least_memory(&trial) + held_out_bytes(all, subset.count) <= memory)
            return subset.count;
    size_t count = most;
    while (count > FEWEST_SEARCHED && score_bytes(all, count) > memory / 2)
        count /= 2;
    return count;
}

/* Makes room for the held-out scores, out of `memory`. If the search is to use only some of the
 * vectors, it runs here. If it uses all, it waits to share the solver that learns the weights. */
static efv_status begin_search(efv_context *context, efv_problems *all, size_t *memory,
                               efv_held_out *held_out) {
    EFV_SCOPE(context);
    const size_t count = count_searched(all, *memory);
    *memory = efv_spare(*memory, held_out_bytes(all, count));
    EFV_NEW(context, held_out->scores, count * all->labels->class_count);
    EFV_NEW(context, held_out->inputs, count);
    for (held_out->count = 0; held_out->count < count; held_out->count++)
        held_out->inputs[held_out->count] = held_out->count;
    all->scores = held_out->scores;
    if (count == all->subset->count)
        return EFV_OK;

    efv_subset subset;
    efv_labels labels;
    efv_problems drawn = *all;
    drawn.subset = &subset;
    drawn.labels = &labels;
    drawn.weights = NULL;
    EFV_TRY(efv_draw_inputs(context, all->labels, count, all->seed, held_out->inputs));
    EFV_TRY(efv_subset_select(context, all->subset, held_out->inputs, count, &subset));
    EFV_TRY(efv_labels_select(context, all->labels, held_out->inputs, count, &labels));
    EFV_TRY(run(context, choose_solver(&drawn, *memory, false), *memory, &drawn));
    all->c = drawn.c;
    all->scores = NULL;
    return EFV_OK;
}

static size_t count_unconverged(const efv_problems *problems) {
    size_t count = 0;
    for (size_t p = 0; p < problems->count; p++)
        count += problems->unconverged[p];
    return count;
}

static efv_status train(efv_context *context, efv_problems *problems, size_t memory,
                        efv_held_out *held_out) {
    const efv_subset *all = problems->subset;
    const size_t needed = efv_subset_memory(all) + efv_stream_solver.least_memory(problems);
    if (memory < needed)
        return EFV_FAIL(context, EFV_ERROR_MEMORY,
                        "the classifier needs %.3g MB for %zu vectors of %zu entries, and %.3g MB "
                        "are left for it; allow more memory",
                        (double)needed / 1e6, all->count, all->layout->dimension,
                        (double)memory / 1e6);
    memory -= efv_subset_memory(all);
    EFV_TRY(begin_search(context, problems, &memory, held_out));
    const efv_solver *first = choose_solver(problems, memory, problems->c > EFV_LARGEST_GRAM_C);
    const efv_solver *second = choose_solver(problems, memory, true);
    EFV_TRY(run(context, first, memory, problems));
    return count_unconverged(problems) && second != first ? run(context, second, memory, problems)
                                                          : EFV_OK;
}

/* Leaves out the inputs of weight zero. `kept` lists the others, or is NULL if that is all. */
static efv_status keep_weighty(efv_context *context, efv_subset *subset, efv_labels *labels,
                               size_t **kept) {
    const efv_subset all_vectors = *subset;
    const efv_labels all_labels = *labels;
    size_t count = 0;
    *kept = NULL;
    if (!labels->weights)
        return EFV_OK;
    EFV_SCRATCH(context, *kept, labels->count);
    for (size_t i = 0; i < labels->count; i++)
        if (labels->weights[i] > 0)
            (*kept)[count++] = i;
    if (count == 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "every training input has a weight of zero");
    EFV_TRY(efv_subset_select(context, &all_vectors, *kept, count, subset));
    EFV_TRY(efv_labels_select(context, &all_labels, *kept, count, labels));
    return efv_subset_weigh(context, subset, labels->weights);
}

/* The solvers take weights in units of their mean, so that C keeps its meaning for the search and
 * the tolerances. The unit is a power of four, which maps the grid of the search onto itself. */
static double weight_unit(const efv_labels *labels) {
    double sum = 0;
    for (size_t i = 0; i < labels->count; i++)
        sum += efv_input_weight(labels, i);
    return exp2(2 * ceil(log2(sum / (double)labels->count) / 2 - 0.5));
}

static efv_status weigh_sides(efv_context *context, bool balance, double unit,
                              efv_problems *problems) {
    efv_side_weights *sides;
    EFV_SCRATCH(context, sides, problems->classes);
    for (size_t k = 0; k < problems->classes; k++) {
        EFV_TRY(efv_check_cancelled(context));
        sides[k] = efv_weigh_sides(problems->labels, balance && problems->labels->multilabel, k);
        sides[k].positive /= unit;
        sides[k].negative /= unit;
    }
    problems->sides = sides;
    return EFV_OK;
}

efv_status efv_svm_train(efv_context *context, const efv_head_settings *settings,
                         const efv_head_data *data, efv_head *head, double *c) {
    EFV_SCOPE(context);
    efv_labels own_labels = *data->labels, *labels = &own_labels;
    if (labels->count == 0 || labels->class_count == 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "there is nothing to train the classifier on");
    if (settings->c <= 0)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "C must be above zero, not %g", settings->c);
    size_t memory = data->memory, *kept;
    efv_subset all;
    EFV_TRY(efv_team_least(context, &memory));
    EFV_TRY(efv_subset_all(context, data->store, labels->count, &all));
    EFV_TRY(keep_weighty(context, &all, labels, &kept));

    /* Of two exclusive classes, the second's SVM is minus the first's. */
    const size_t classes =
        labels->class_count == 2 && !labels->multilabel ? 1 : labels->class_count;
    /* Beyond the limits below, C changes no prediction and the coefficients overflow a float. */
    const double weight = weight_unit(labels), scale = all.unit * all.unit * weight;
    const double scaled_c = settings->c * scale;
    efv_problems problems = {.subset = &all,
                             .labels = labels,
                             .count = classes,
                             .classes = classes,
                             .c = isnan(scaled_c) ? NAN : fmin(fmax(scaled_c, 1e-12), 1e12),
                             .max_passes = MAX_PASSES,
                             .seed = data->seed,
                             .weights = head->weights,
                             .biases = head->biases};
    EFV_SCRATCH_ZEROED(context, problems.unconverged, classes);
    EFV_TRY(weigh_sides(context, settings->balance, weight, &problems));
    EFV_TRY(efv_choose(context, settings, data->parts, memory, &problems, &all, &head->chosen));
    EFV_TRY(train(context, &problems, memory, &head->held_out));
    head->gains = all.gains;
    for (size_t k = 0; k < classes; k++)
        efv_gains_multiply(&all.gains, head->weights + k * all.layout->dimension);
    for (size_t i = 0; kept && i < head->held_out.count; i++)
        head->held_out.inputs[i] = kept[head->held_out.inputs[i]];
    *c = problems.c == scaled_c ? settings->c : problems.c / scale;

    if (count_unconverged(&problems))
        efv_notice(context,
                   "the SVM ran out of iterations for %zu of %zu classes with C = %g, so it may be "
                   "less accurate than it could be; a smaller C converges faster",
                   count_unconverged(&problems) * labels->class_count / classes,
                   labels->class_count, *c);
    if (classes < labels->class_count) {
        head->biases[1] = -head->biases[0];
        for (size_t j = 0; j < all.layout->dimension; j++)
            head->weights[all.layout->dimension + j] = -head->weights[j];
    }
    return EFV_OK;
}
