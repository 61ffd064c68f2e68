/* The objective is quadratic as long as the same set A of vectors is active, that is, inside the
 * margin. With the bias feature appended to each x, and its weight s, every iteration solves
 *
 *     (sum_A s x x' + I / 2C) w = sum_A s y x
 *
 * and searches the line towards that solution. */
#include "head/classifier/newton.h"

#include <string.h>

#include "base/parallel.h"
#include "base/team.h"
#include "head/classifier/kernels.h"
#include "vectors/kernels.h"

enum { LONGEST_VECTOR = 2048, ITERATIONS = 200, LINE_ITERATIONS = 30, CHUNK = 1024, TILE = 32 };

/* Subtracting a vector of a larger weighted square from the sums leaves mostly rounding error. */
#define LARGEST_REMOVED 1e4

/* A row is a vector, the bias feature and the target. So the sum of the active rows' outer products
 * holds the normal equations, with their right-hand side below them. */
typedef struct newton {
    const efv_problems *problems;
    size_t problem;
    const efv_subset *subset;
    const efv_svm_kernels *kernels;
    size_t unknowns, size; /* `size` is the padded length of a row */
    double ridge;
    bool least_squares;
    double *weights, *proposal;
    double *products, *factor, *partial_products;
    size_t slots;

    /* For each of this rank's vectors. */
    int8_t *targets;
    bool *active; /* counted in `products` */
    double *scores, *proposed_scores;
    size_t *changed, changed_count;
} newton;

static size_t row_size(const efv_record_layout *layout) { return layout->padded + EFV_BLOCK_STEP; }

static size_t matrix_bytes(const efv_record_layout *layout) {
    return row_size(layout) * row_size(layout) * sizeof(double);
}

size_t efv_newton_memory(const efv_subset *subset) {
    const efv_record_layout *layout = subset->layout;
    if (layout->padded > LONGEST_VECTOR)
        return SIZE_MAX;
    return 3 * matrix_bytes(layout) + TILE * row_size(layout) * sizeof(double) +
           subset->max_local_count * (2 + 2 * sizeof(double) + sizeof(size_t));
}

static double weight_of(const newton *n, size_t i) {
    return efv_problem_weight(n->problems, n->problem, n->subset->local[i], n->targets[i]);
}

static efv_status read_row(efv_context *context, const newton *n, size_t i, void *buffer,
                           double *row) {
    const efv_record_layout *layout = n->subset->layout;
    const efv_record *record;
    EFV_TRY(efv_subset_record(context, n->subset, i, buffer, &record));
    memset(row, 0, n->size * sizeof *row);
    for (size_t block = 0; block < layout->blocks; block++)
        efv_vector_kernels_for(context->isa)
            ->add_block(row + block * EFV_BLOCK, record->scales[block] / n->subset->unit,
                        efv_block_values(layout, record, block), efv_block_length(layout, block));
    row[n->unknowns - 1] = 1;
    row[n->unknowns] = n->targets[i];
    return EFV_OK;
}

static efv_status score_chunk(efv_context *context, size_t index, void *argument) {
    const newton *n = argument;
    char *buffer;
    double *row;
    EFV_SCRATCH(context, buffer, n->subset->layout->size);
    EFV_SCRATCH(context, row, n->size);
    for (size_t i = index * CHUNK; i < EFV_MIN((index + 1) * CHUNK, n->subset->local_count); i++) {
        EFV_TRY(read_row(context, n, i, buffer, row));
        n->proposed_scores[i] = n->kernels->dot_doubles(row, n->proposal, n->unknowns);
    }
    return EFV_OK;
}

static efv_status score_proposal(efv_context *context, newton *n) {
    return efv_parallel_for(context, efv_divide_up(n->subset->local_count, CHUNK), score_chunk, n);
}

static double *partial_products(const newton *n, size_t index) {
    return n->partial_products + index % n->slots * n->size * n->size;
}

static efv_status multiply_chunk(efv_context *context, size_t index, void *argument) {
    const newton *n = argument;
    char *buffer;
    double *rows, weights[TILE];
    EFV_SCRATCH(context, buffer, n->subset->layout->size);
    EFV_SCRATCH(context, rows, TILE * n->size);
    double *sum = memset(partial_products(n, index), 0, n->size * n->size * sizeof *sum);
    const size_t end = EFV_MIN((index + 1) * CHUNK, n->changed_count);
    for (size_t first = index * CHUNK; first < end; first += TILE) {
        const size_t count = EFV_MIN((size_t)TILE, end - first);
        for (size_t i = 0; i < count; i++) {
            const size_t vector = n->changed[first + i];
            EFV_TRY(read_row(context, n, vector, buffer, rows + i * n->size));
            weights[i] = (n->active[vector] ? 1 : -1) * weight_of(n, vector);
        }
        EFV_TRY(efv_check_cancelled(context));
        n->kernels->add_outer_products(sum, n->size, rows, weights, count);
    }
    return EFV_OK;
}

static efv_status add_chunk(efv_context *context, size_t index, void *argument) {
    (void)context;
    const newton *n = argument;
    const double *partial = partial_products(n, index);
    for (size_t row = 0; row <= n->unknowns; row++)
        for (size_t i = row * n->size; i <= row * n->size + row; i++)
            n->products[i] += partial[i];
    return EFV_OK;
}

static bool inside_margin(const newton *n, size_t i, double score) {
    return n->targets[i] && (n->least_squares || n->targets[i] * score < 1);
}

/* Adds and removes the rows that have changed sides, unless starting afresh is cheaper. */
static efv_status update_products(efv_context *context, newton *n) {
    const efv_subset *subset = n->subset;
    size_t kept = 0, removed = 0;
    bool afresh = false;
    for (size_t i = 0; i < subset->local_count; i++) {
        const bool leaves = n->active[i] && !inside_margin(n, i, n->scores[i]);
        kept += n->active[i] && !leaves;
        removed += leaves;
        afresh |=
            leaves && weight_of(n, i) * subset->squared_norms[subset->local[i]] > LARGEST_REMOVED;
    }
    if (afresh || removed > kept) {
        memset(n->products, 0, n->size * n->size * sizeof *n->products);
        memset(n->active, 0, subset->local_count * sizeof *n->active);
    }
    n->changed_count = 0;
    for (size_t i = 0; i < subset->local_count; i++)
        if (n->active[i] != inside_margin(n, i, n->scores[i])) {
            n->active[i] = !n->active[i];
            n->changed[n->changed_count++] = i;
        }
    return efv_parallel_ordered(context, efv_divide_up(n->changed_count, CHUNK), n->slots,
                                multiply_chunk, add_chunk, n);
}

/* Solves the normal equations by Cholesky's method. The right-hand side is factored as one more
 * row, which performs the forward substitution. */
static efv_status propose(efv_context *context, const newton *n) {
    const size_t size = n->size, unknowns = n->unknowns, count = (unknowns + 1) * size;
    double *factor = memcpy(n->factor, n->products, count * sizeof *factor);
    EFV_TRY(efv_team_sum(context, factor, count));
    for (size_t i = 0; i <= unknowns; i++) {
        EFV_TRY(efv_check_cancelled(context));
        double *row = factor + i * size;
        for (size_t j = 0; j < i; j++)
            row[j] = (row[j] - n->kernels->dot_doubles(row, factor + j * size, j)) /
                     factor[j * size + j];
        const double rounding = 1e-14 * row[i];
        row[i] = sqrt(fmax(row[i] - n->kernels->dot_doubles(row, row, i), rounding) + n->ridge);
    }
    memcpy(n->proposal, factor + unknowns * size, unknowns * sizeof *factor);
    for (size_t i = unknowns; i-- > 0;) {
        n->proposal[i] /= factor[i * size + i];
        for (size_t j = 0; j < i; j++)
            n->proposal[j] -= n->proposal[i] * factor[i * size + j];
    }
    return EFV_OK;
}

/* The proposal is the optimum if it leaves every vector on the side that it assumed. */
static efv_status count_violations(efv_context *context, const newton *n, double tolerance,
                                   double *violations) {
    *violations = 0;
    for (size_t i = 0; i < n->subset->local_count; i++)
        *violations += n->active[i] != inside_margin(n, i, n->proposed_scores[i]) &&
                       fabs(n->targets[i] - n->proposed_scores[i]) > tolerance;
    return efv_team_sum(context, violations, 1);
}

/* Newton's method again, on the slope along the line, kept within a bracket. */
static efv_status search_line(efv_context *context, const newton *n, double *step) {
    double along = 0, length = 0, low = 0, high = INFINITY;
    for (size_t j = 0; j < n->unknowns; j++) {
        const double change = n->proposal[j] - n->weights[j];
        along += n->ridge * change * n->weights[j];
        length += n->ridge * change * change;
    }
    *step = 1;
    for (size_t iteration = 0; iteration < LINE_ITERATIONS; iteration++) {
        double sums[2] = {0};
        for (size_t i = 0; i < n->subset->local_count; i++) {
            const double change = n->proposed_scores[i] - n->scores[i];
            const double score = n->scores[i] + *step * change;
            const double counted = inside_margin(n, i, score) ? weight_of(n, i) * change : 0;
            sums[0] += counted * (score - n->targets[i]);
            sums[1] += counted * change;
        }
        EFV_TRY(efv_team_sum(context, sums, 2));
        const double slope = sums[0] + along + *step * length;
        const double next = *step - slope / (sums[1] + length);
        if (!(fabs(next - *step) > 1e-4 * *step))
            break;
        *(slope < 0 ? &low : &high) = *step;
        *step = next > low && next < high ? next : (low + high) / 2;
    }
    return EFV_OK;
}

static void advance(const newton *n, double step) {
    for (size_t j = 0; j < n->unknowns; j++)
        n->weights[j] += step * (n->proposal[j] - n->weights[j]);
    for (size_t i = 0; i < n->subset->local_count; i++)
        n->scores[i] += step * (n->proposed_scores[i] - n->scores[i]);
}

static efv_status allocate(efv_context *context, newton *n, size_t memory) {
    const size_t count = n->subset->local_count, cells = n->size * n->size;
    n->slots = EFV_MIN(efv_parallel_slots(context, efv_divide_up(count, CHUNK)),
                       1 + efv_spare(memory, efv_newton_memory(n->subset)) /
                               matrix_bytes(n->subset->layout));
    EFV_SCRATCH_ZEROED(context, n->weights, n->unknowns);
    EFV_SCRATCH(context, n->proposal, n->unknowns);
    EFV_SCRATCH_ZEROED(context, n->products, cells);
    EFV_SCRATCH(context, n->factor, cells);
    EFV_SCRATCH(context, n->partial_products, n->slots * cells);
    EFV_SCRATCH(context, n->targets, count);
    EFV_SCRATCH_ZEROED(context, n->active, count);
    EFV_SCRATCH_ZEROED(context, n->scores, count);
    EFV_SCRATCH(context, n->proposed_scores, count);
    EFV_SCRATCH(context, n->changed, count);
    return EFV_OK;
}

efv_status efv_newton_solve(efv_context *context, const efv_problems *problems, size_t problem,
                            size_t memory, float *model, bool *unconverged) {
    EFV_SCOPE(context);
    const efv_subset *subset = problems->subset;
    newton n = {.problems = problems,
                .problem = problem,
                .subset = subset,
                .kernels = EFV_ISA_SELECT(context->isa, efv_svm_kernel_table),
                .unknowns = subset->layout->padded + 1,
                .size = row_size(subset->layout),
                .ridge = 0.5 / problems->c,
                .least_squares = problems->least_squares};
    EFV_TRY(allocate(context, &n, memory));
    for (size_t i = 0; i < subset->local_count; i++)
        n.targets[i] = efv_problem_target(problems, problem, subset->local[i]);
    for (size_t j = 0; j < n.unknowns; j++)
        n.proposal[j] = model[j];
    EFV_TRY(score_proposal(context, &n));
    advance(&n, 1);

    double violations = 1;
    for (size_t iteration = 0; violations > 0 && iteration < ITERATIONS; iteration++) {
        double step = 1;
        EFV_TRY(update_products(context, &n));
        EFV_TRY(propose(context, &n));
        EFV_TRY(score_proposal(context, &n));
        EFV_TRY(count_violations(context, &n, problems->tolerance, &violations));
        if (violations > 0)
            EFV_TRY(search_line(context, &n, &step));
        advance(&n, step);
    }
    *unconverged = violations > 0;
    for (size_t j = 0; j < n.unknowns; j++)
        model[j] = (float)n.weights[j];
    return EFV_OK;
}
