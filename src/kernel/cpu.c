#include "kernel/cpu.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/sum.h"
#include "kernel/block.h"
#include "kernel/fast.h"
#include "kernel/product.h"

/* The smallest posterior that is kept, as a share of its row's largest. A vector of one row,
 * repeated, is the worst case for pruning: this cut moves it by about 1e-3 at most. */
static const float FIT_CUT = 1e-4f, ENCODE_CUT = 1e-7f, FINE_CUT = 1e-12f;
/* The most that the error of a logit, times the root of its posterior, may be without refining. */
static const float FIT_TOLERANCE = 3e-2f, ENCODE_TOLERANCE = 1e-2f, FAST_TOLERANCE = 0.3f;

static const float USUAL_LENGTH = 64; /* of T, for those tolerances */
/* A component's grain is this times the root of its mean posterior. See efv_block.thinning. */
static const float THINNING = 1.5e-3f;
/* With no more components or rows than these, pruning would save next to nothing. */
enum { FEW_COMPONENTS = 8, FEW_ROWS = 32 };
enum { LONG_ROW = 384 }; /* in entries of T */

/* For how long the float32 product takes over when an integer route gives up. */
enum { FLOAT_STRIPS = 16 };

typedef struct running {
    const efv_plan *plan;
    const efv_pass_job *job;
} running;

static bool keeps_all(const efv_plan *plan, const efv_pass_job *job) {
    return plan->components <= FEW_COMPONENTS || job->rows.count <= FEW_ROWS || job->weights ||
           (job->assignment != EFV_ASSIGN_FIT && !job->results.statistics);
}

static void choose_precision(efv_block *block, const efv_pass_job *job) {
    const bool fit = job->assignment == EFV_ASSIGN_FIT, fine = keeps_all(block->plan, job);
    block->hard = job->assignment == EFV_ASSIGN_HARD;
    block->cut = -logf(fine ? FINE_CUT : fit ? FIT_CUT : ENCODE_CUT);
    /* Leading logits set the evidence. Encoding does not use it, and long rows may have so many
     * leaders that fitting does better to hold them to its tolerance too. */
    block->lead = fine || (fit && block->plan->q < LONG_ROW) ? 1 : -FLT_MAX;
    block->tolerance = 2 * logf(fine ? FINE_CUT : fit ? FIT_TOLERANCE : ENCODE_TOLERANCE);
    /* The bound on an error outgrows the error itself as the root of q. */
    block->tolerance += logf(fmaxf((float)block->plan->q / USUAL_LENGTH, 1));
    block->may_round = !fine && block->plan->sensitivities;
    if (efv_may_be_rough(block->plan->logits, job)) {
        block->cut = -logf(EFV_FAST_CUT);
        block->tolerance = 2 * logf(FAST_TOLERANCE);
        block->lead = -FLT_MAX;
    }
}

static efv_status prepare_block(efv_context *context, const running *run, size_t rows,
                                efv_block *block) {
    const efv_plan *plan = run->plan;
    const size_t capacity = efv_round_up(EFV_MIN(rows, EFV_BLOCK_ROWS), EFV_WIDEST);
    const size_t columns = EFV_ISA_SELECT(plan->isa, efv_products)->tile_columns;

    block->plan = plan;
    block->float_rows = 0;
    const size_t lanes = EFV_ISA_SELECT(plan->isa, efv_lifts)->lanes;
    /* Squares start where u ends, and are stored in whole vectors. */
    block->t_stride = efv_padded_stride(plan->q - plan->lifter.dimension +
                                        efv_round_up(plan->lifter.dimension, lanes));
    block->stride = efv_padded_stride(capacity);
    choose_precision(block, run->job);
    EFV_SCRATCH(context, block->t, capacity * block->t_stride + EFV_WIDEST);
    EFV_SCRATCH(context, block->exact_t, capacity * plan->q);
    EFV_SCRATCH(context, block->shares, (plan->components + 1) * block->stride);
    EFV_SCRATCH(context, block->strip, plan->padded * columns);
    EFV_SCRATCH(context, block->spare, EFV_SPARE_ROWS * plan->padded);
    EFV_SCRATCH(context, block->listed, (plan->components + 1) * EFV_WIDEST + EFV_BLOCK_ROWS);
    EFV_SCRATCH(context, block->refined, plan->components * EFV_WIDEST);
    EFV_SCRATCH_ZEROED(context, block->masses, plan->components);
    block->rounded_count = 0;
    if (!plan->sensitivities)
        return EFV_OK;
    EFV_SCRATCH(context, block->rounded, plan->components);
    EFV_SCRATCH(context, block->rounded_shares, plan->components * EFV_ROUNDED_STRIDE);
    EFV_SCRATCH(context, block->panel, capacity * columns);
    EFV_SCRATCH(context, block->panel_sums, plan->components * 2 * columns);
    return EFV_OK;
}

/* For a block that follows `done` rows of its chunk. Multiples of the golden ratio spread evenly
 * over any run of rows, and over every n-th row. */
static void prepare_thinning(efv_block *block, const efv_pass_job *job, size_t done) {
    const bool thinned = job->assignment == EFV_ASSIGN_ENCODE && !keeps_all(block->plan, job) &&
                         job->rows.count > EFV_BLOCK_ROWS;
    block->thinning = thinned ? THINNING : 0;
    block->rows_before = done;
    for (uint32_t row = 0; row < EFV_BLOCK_ROWS; row++)
        block->dither[row] = (float)(int32_t)(((uint32_t)done + row) * 0x9e3779b9u >> 8) * 0x1p-24f;
}

static void report_row(const efv_block *block, size_t row, const efv_pass_results *results) {
    const size_t components = block->plan->components;
    if (results->evidence)
        results->evidence[row] = block->evidence[row] + block->plan->offset;
    const float *shares = block->shares + row;
    size_t best = block->hard ? (size_t)block->best[row] : 0;
    for (size_t k = 1; !block->hard && results->best && k < components; k++)
        if (shares[k * block->stride] > shares[best * block->stride])
            best = k;
    if (results->best)
        results->best[row] = (int32_t)best;
    for (size_t k = 0; results->posteriors && k < components; k++)
        results->posteriors[row * components + k] =
            block->hard ? (float)(k == best) : shares[k * block->stride] * block->gains[row];
}

static void add_statistics(efv_block *block, const efv_pass_job *job) {
    const efv_plan *plan = block->plan;
    double *statistics = job->results.statistics, count = 0, evidence = 0;
    block->s0 = statistics + EFV_STATISTIC_S0;
    block->s1 = block->s0 + plan->components;
    EFV_ISA_SELECT(plan->isa, efv_summing)->run(block);
    for (size_t row = 0; row < job->rows.count; row++) {
        if (block->left_out[row])
            continue;
        const double weight = job->weights ? job->weights[row] : 1;
        count += weight;
        evidence += weight * block->evidence[row];
    }
    statistics[EFV_STATISTIC_COUNT] += count;
    statistics[EFV_STATISTIC_EVIDENCE] += evidence + count * plan->offset;
}

static efv_route choose_route(const efv_block *block) {
    if (!block->plan->pairs || block->float_rows > 0)
        return EFV_ROUTE_FLOATS;
    return block->plan->tables && block->rows.type == EFV_ROWS_BITS ? EFV_ROUTE_TABLES
                                                                    : EFV_ROUTE_PAIRS;
}

static void assign_strips(efv_block *block) {
    const efv_isa isa = block->plan->isa;
    const size_t width = EFV_ISA_SELECT(isa, efv_products)->tile_columns;
    block->kept = 0;
    for (size_t first = 0; first < block->rows.count;) {
        const size_t count = EFV_MIN(width, block->rows.count - first), kept = block->kept;
        block->route = choose_route(block);
        EFV_ISA_SELECT(isa, efv_estimating)->run(block, first, count);
        if (EFV_ISA_SELECT(isa, efv_assigning)->run(block, first, count)) {
            block->float_rows -= EFV_MIN(block->float_rows, count);
            first += count;
        } else {
            block->float_rows = FLOAT_STRIPS * width;
            block->kept = kept;
        }
    }
}

static efv_status run_block(efv_context *context, efv_block *block, const efv_pass_job *job) {
    const efv_plan *plan = block->plan;
    const size_t count = job->rows.count;
    block->rows = job->rows;
    block->lacks_squares = plan->lifter.kind == EFV_LIFT_QUADRATIC;
    memset(block->has_exact_t, 0, sizeof block->has_exact_t);
    memset(block->fragile, 0, sizeof block->fragile);
    memset(block->left_out, 0, sizeof block->left_out);
    for (size_t row = 0; row < EFV_BLOCK_ROWS; row++)
        block->weights[row] = (float)((int32_t)row < (int32_t)count);
    for (size_t row = 0; job->weights && row < count; row++)
        block->weights[row] = (float)job->weights[row];

    assign_strips(block);
    if (job->results.statistics)
        add_statistics(block, job);
    else
        for (size_t row = 0; row < count; row++)
            report_row(block, row, &job->results);

    const bool *odd = block->left_out, *end = odd + count;
    for (; (odd = memchr(odd, true, (size_t)(end - odd))); odd++) {
        const efv_pass_job one =
            efv_pass_job_slice(job, plan->components, (size_t)(odd - block->left_out), 1);
        EFV_TRY(efv_reference_pass(context, plan->logits, &one));
    }
    return EFV_OK;
}

static efv_status run_chunk(efv_context *worker, size_t first, size_t count, double *statistics,
                            const void *argument) {
    const running *run = argument;
    const size_t components = run->plan->components;
    efv_pass_job chunk = efv_pass_job_slice(run->job, components, first, count);
    chunk.results.statistics = statistics;
    if (!run->plan->fits_float)
        return efv_reference_pass(worker, run->plan->logits, &chunk);

    efv_block block;
    EFV_TRY(prepare_block(worker, run, count, &block));
    for (size_t row = 0; row < count; row += EFV_BLOCK_ROWS) {
        EFV_TRY(efv_check_cancelled(worker));
        const efv_pass_job job =
            efv_pass_job_slice(&chunk, components, row, EFV_MIN(EFV_BLOCK_ROWS, count - row));
        const efv_rows *all = &run->job->rows;
        block.onward = efv_rows_slice(all, first + row, all->count - first - row);
        prepare_thinning(&block, run->job, row);
        EFV_TRY(run_block(worker, &block, &job));
    }
    return EFV_OK;
}

efv_status efv_cpu_pass(efv_context *context, const efv_plan *plan, const efv_pass_job *job) {
    enum { SOFTMAX_COST = 32 }; /* of one logit, in multiplications */
    double *statistics = job->results.statistics;
    return efv_sum_chunks(context, job->rows.count, plan->components * (plan->q + SOFTMAX_COST),
                          run_chunk, &(running){plan, job}, statistics,
                          statistics ? efv_statistics_length(plan->components, plan->q) : 0);
}
