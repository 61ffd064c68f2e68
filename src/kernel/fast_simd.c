/* The fast pass over one chunk. A strip of rows is rounded to integers, with one row in each lane,
 * and multiplied by every eta. The few posteriors that survive the cut go to their components'
 * lists, which are summed at the end of each block. */
#include <math.h>

#include "base/context.h"
#include "kernel/fast.h"
#include "kernel/product.h"
#include "kernel/tile.h"

enum { STRIP_ROWS = TILE_VECTORS * LANES, BLOCK_ROWS = 512 };
/* The most vectors of u whose sums, and those of their squares, stay in registers. */
enum { SWEEP_VECTORS = 6 };

static const float LARGEST_SQUARED_LENGTH = 1e30f, SMALLEST_SQUARED_LENGTH = 1e-12f;

typedef struct chunk {
    vfloat evidence; /* of the block so far */

    /* Of one strip. */
    vfloat steps[TILE_VECTORS]; /* what one unit of a row's bytes stands for */
    vint usable[TILE_VECTORS];  /* set for rows that exist and that float32 can hold */
    vfloat tops[TILE_VECTORS];  /* the largest logits */
    vfloat *entries;            /* of the quads of one vector of rows, scaled */
    vint *narrow, *wide;        /* depth x TILE_VECTORS */
    vfloat *logits;             /* slots x TILE_VECTORS */
    uint32_t *active;           /* the slots that have a share in one vector of rows */

    const efv_fast_plan *fast;
    size_t padded; /* D in whole vectors */
    float *u;      /* rows of the block x padded */

    /* A member is a share, as a float, whose lowest bits have been replaced by its row. */
    int32_t *members, **ends; /* a list for each slot, and where it ends */
    size_t list_stride;
    float gains[BLOCK_ROWS]; /* a share times its row's gain is its posterior */
    float *sums;             /* for each slot, S1 as two padded halves */
    double *totals;          /* of those, over the slots */
} chunk;

/* Transposes LANES rows into `entries`, and sets their steps and whether they are usable. */
static void measure_rows(chunk *c, const float *u, size_t vector) {
    const size_t padded = c->padded;
    const float *scales = c->fast->scales;
    vfloat *entries = c->entries, largest[2] = {0}, squares[EFV_QUAD] = {0};
    for (size_t d = 0; d < padded; d += LANES) {
        vfloat columns[LANES];
        load_columns(u + d, padded, columns);
        UNROLLED for (size_t i = 0; i < LANES; i++) {
            if (i % 2 == 0 && d + i >= 2 * c->fast->quads)
                break;
            const vfloat first = columns[i] * scales[2 * (d + i)];
            const vfloat second = columns[i] * columns[i] * scales[2 * (d + i) + 1];
            *entries++ = first;
            *entries++ = second;
            squares[i % 2] += first * first;
            squares[2 + i % 2] += second * second;
            largest[i % 2] = vmax(largest[i % 2], vmax(vabs(first), second));
        }
    }
    const vfloat even = squares[0] + squares[2], odd = squares[1] + squares[3];
    const vfloat length = vsqrt(vmax(even, odd) + SMALLEST_SQUARED_LENGTH);
    c->usable[vector] = even + odd < LARGEST_SQUARED_LENGTH;
    c->steps[vector] =
        vmax(length * (1.0f / EFV_HALF_LENGTH), vmax(largest[0], largest[1]) * (1.0f / INT8_MAX));
}

/* Two entries as unsigned 16-bit numbers, both of whose bytes hold the offset. */
SIMD_INLINE vunsigned round_pair(vfloat low, vfloat high, vfloat gain) {
    const float rounder = 0x1.8p23f + EFV_ENTRY_OFFSET * (EFV_WIDENING + 1);
    return (vunsigned)join_pairs((vint)(low * gain + rounder), (vint)(high * gain + rounder));
}

static void round_rows(const chunk *c, size_t vector) {
    const bool any_narrow = c->fast->narrow > 0, any_wide = c->fast->narrow < c->fast->slot_count;
    const vfloat gain = (float)EFV_WIDENING / c->steps[vector];
    const vfloat *quad = c->entries, *end = quad + EFV_QUAD * c->fast->quads;
    vint *narrow = c->narrow + vector, *wide = c->wide + vector;
    for (; quad < end; quad += EFV_QUAD) {
        const vunsigned firsts = round_pair(quad[0], quad[2], gain);
        const vunsigned seconds = round_pair(quad[1], quad[3], gain);
        if (any_narrow)
            *narrow = (vint)((firsts >> 8 & 0x00ff00ff) | (seconds & 0xff00ff00));
        if (any_wide && EFV_WIDE_WORDS == 2) {
            wide[0] = (vint)(firsts ^ 0x80008000);
            wide[TILE_VECTORS] = (vint)(seconds ^ 0x80008000);
        }
        for (size_t i = 0; EFV_WIDE_WORDS == 4 && i < EFV_QUAD; i++)
            wide[i * TILE_VECTORS] = (vint)(quad[i] * gain);
        narrow += TILE_VECTORS;
        wide += (size_t)EFV_WIDE_WORDS * TILE_VECTORS;
    }
}

/* Writes the logits of one tile of slots, and raises the tops. Returns the next tile's words. */
SIMD_INLINE const uint32_t *multiply_tile(chunk *c, size_t slot, const uint32_t *words,
                                          arithmetic kind) {
    const efv_slot *slots = c->fast->slots + slot;
    const vint *strip = kind == QUADS ? c->narrow : c->wide;
    const size_t depth = c->fast->quads * (kind == QUADS ? 1 : EFV_WIDE_WORDS);
    const uint32_t *end = words + depth * EFV_FAST_TILE;
    tile_sum sums[EFV_FAST_TILE][TILE_VECTORS];
    UNROLLED for (int r = 0; r < EFV_FAST_TILE; r++) {
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            sums[r][v] = (tile_sum){.whole = vsplat_int(slots[r].start)};
        }
    }
    do {
        vint line[TILE_VECTORS];
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) line[v] = *strip++;
        UNROLLED for (int r = 0; r < EFV_FAST_TILE; r++) {
            const vint entry = vsplat_int((int32_t)*words++);
            UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
                multiply_add(kind, &sums[r][v], entry, line[v]);
            }
        }
    } while (words < end);
    vfloat *logits = c->logits + slot * TILE_VECTORS;
    UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
        vfloat top = c->tops[v];
        UNROLLED for (int r = 0; r < EFV_FAST_TILE; r++) {
            const vfloat logit =
                sum_as_floats(kind, sums[r][v]) * (slots[r].step * c->steps[v]) + slots[r].bias;
            logits[r * TILE_VECTORS + v] = logit;
            top = vmax(top, logit);
        }
        c->tops[v] = top;
    }
    return words;
}

static void multiply_strip(chunk *c, const efv_rows ahead) {
    const efv_fast_plan *fast = c->fast;
    const size_t burst = efv_divide_up(ahead.count * EFV_FAST_TILE, fast->slot_count);
    const uint32_t *words = fast->words;
    for (int v = 0; v < TILE_VECTORS; v++)
        c->tops[v] = vsplat(-INFINITY);
    for (size_t slot = 0, fetched = 0; slot < fast->slot_count; slot += EFV_FAST_TILE) {
        fetch_rows(&ahead, fetched, burst);
        fetched += burst;
        words = slot < fast->narrow
                    ? multiply_tile(c, slot, words, QUADS)
                    : multiply_tile(c, slot, words, EFV_WIDE_WORDS == 2 ? PAIRS : FLOATS);
    }
}

/* exp(x) to within 6%, for x from -87 to 0: the bits of a float are nearly its logarithm. */
SIMD_INLINE vint rough_exp(vfloat x) {
    return vround(x * (0x1p23f / (float)M_LN2) + 127 * 0x1p23f);
}

/* Adds the LANES rows from `row` of the block to the lists of their components. */
static void list_members(chunk *c, size_t vector, size_t row) {
    const vfloat top = c->tops[vector], *logits = c->logits + vector;
    const vint usable = c->usable[vector];
    /* The second term keeps the bar below a top that is too large to feel the first. */
    const vfloat bar =
        vselect(usable, top + logf(EFV_FAST_CUT) - vabs(top) * 0x1p-22f, vsplat(INFINITY));
    uint32_t *const active = c->active;
    int32_t **const ends = c->ends;
    size_t count = 0;
    for (size_t tile = 0, slots = c->fast->slot_count; tile < slots; tile += EFV_FAST_TILE) {
        UNROLLED for (size_t r = 0; r < EFV_FAST_TILE; r++) {
            active[count] = (uint32_t)(tile + r);
            count += lanes_greater(logits[(tile + r) * TILE_VECTORS], bar) != 0;
        }
    }
    const vint rows = lane_numbers() + (int32_t)row;
    vfloat sums = vselect(usable, vsplat(0), vsplat(1));
    for (size_t i = 0; i < count; i++) {
        const size_t slot = active[i];
        const vfloat logit = logits[slot * TILE_VECTORS];
        const vint shares = rough_exp(vmax(logit - top, vsplat(logf(EFV_FAST_CUT))));
        const vint members = (shares & ~(BLOCK_ROWS - 1)) | rows;
        sums += keep_lanes(logit > bar, (vfloat)members);
        ends[slot] = append_values(ends[slot], lanes_greater(logit, bar), members);
    }
    vstore(c->gains + row, 1 / sums);
    c->evidence += keep_lanes(usable, top + vlog(sums));
}

SIMD_INLINE size_t row_of(int32_t member) { return (uint32_t)member % BLOCK_ROWS; }

SIMD_INLINE vfloat posterior_of(const chunk *c, const int32_t *member) {
    return (vfloat)vsplat_int(*member) * c->gains[row_of(*member)];
}

/* Adds `vectors` vectors of u from entry `first`, and their squares. Returns S0. */
SIMD_INLINE float sweep(const chunk *c, size_t slot, size_t first, int vectors) {
    const size_t padded = c->padded;
    vfloat s0 = {0}, firsts[SWEEP_VECTORS], seconds[SWEEP_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) firsts[v] = seconds[v] = vsplat(0);
    const int32_t *member = c->members + slot * c->list_stride, *end = c->ends[slot];
    do {
        const float *u = c->u + row_of(*member) * padded + first;
        const vfloat posterior = posterior_of(c, member);
        s0 += posterior;
        UNROLLED for (int v = 0; v < vectors; v++) {
            const vfloat x = vload(u + v * LANES), weighted = posterior * x;
            firsts[v] += weighted;
            seconds[v] += weighted * x;
        }
    } while (++member < end);
    float *sums = c->sums + 2 * slot * padded + first;
    UNROLLED for (int v = 0; v < vectors; v++, sums += LANES) {
        vstore(sums, vload(sums) + firsts[v]);
        vstore(sums + padded, vload(sums + padded) + seconds[v]);
    }
    return s0[0];
}

static float sum_members(const chunk *c, size_t slot) {
    float s0 = 0;
    for (size_t first = 0; first < c->padded;) {
        const size_t left = (c->padded - first) / LANES, vectors = left > SWEEP_VECTORS ? 4 : left;
        s0 = vectors == 6   ? sweep(c, slot, first, 6)
             : vectors == 5 ? sweep(c, slot, first, 5)
             : vectors == 4 ? sweep(c, slot, first, 4)
             : vectors == 3 ? sweep(c, slot, first, 3)
             : vectors == 2 ? sweep(c, slot, first, 2)
                            : sweep(c, slot, first, 1);
        first += vectors * LANES;
    }
    return s0;
}

/* Empties the lists into S0 and the sums, or else into the block's posteriors. */
static void empty_lists(chunk *c, const efv_pass_results *results) {
    const efv_fast_plan *fast = c->fast;
    for (size_t slot = 0; slot < fast->slot_count; slot++) {
        int32_t *list = c->members + slot * c->list_stride;
        const size_t k = fast->slots[slot].component;
        if (results->statistics && c->ends[slot] > list)
            results->statistics[EFV_STATISTIC_S0 + k] += sum_members(c, slot);
        for (const int32_t *member = list; results->posteriors && member < c->ends[slot]; member++)
            results->posteriors[row_of(*member) * fast->plan->components + k] =
                posterior_of(c, member)[0];
        c->ends[slot] = list;
    }
}

/* Lists the strip that starts at row `first` of the job. Unusable rows go to the reference. */
static efv_status assign_strip(efv_context *context, chunk *c, const efv_pass_job *job,
                               size_t first, size_t *taken) {
    const efv_plan *plan = c->fast->plan;
    const efv_rows rows = efv_rows_ahead(&job->rows, first, STRIP_ROWS);
    float *u = c->u + first % BLOCK_ROWS * c->padded;
    EFV_ISA_SYMBOL(efv_lifts).rows(&plan->without_squares, &rows, u, c->padded);
    if (rows.count < STRIP_ROWS)
        memset(u + rows.count * c->padded, 0, (STRIP_ROWS - rows.count) * c->padded * sizeof *u);
    for (size_t v = 0; v < TILE_VECTORS; v++) {
        measure_rows(c, u + v * LANES * c->padded, v);
        round_rows(c, v);
    }
    multiply_strip(c, efv_rows_ahead(&job->rows, first + STRIP_ROWS, STRIP_ROWS));
    *taken += rows.count;
    for (size_t v = 0, row = 0; row < rows.count; v++, row += LANES) {
        const vint present = lane_numbers() < (int32_t)(rows.count - row);
        unsigned unusable =
            lanes_greater(keep_lanes(present & ~c->usable[v], vsplat(1)), vsplat(0));
        c->usable[v] &= present;
        list_members(c, v, first % BLOCK_ROWS + row);
        for (; unusable; unusable &= unusable - 1, --*taken) {
            const efv_pass_job one = efv_pass_job_slice(
                job, plan->components, first + row + (size_t)__builtin_ctz(unusable), 1);
            EFV_TRY(efv_reference_pass(context, plan->logits, &one));
        }
    }
    return EFV_OK;
}

static efv_status prepare_chunk(efv_context *context, const efv_fast_plan *fast, size_t rows,
                                chunk *c) {
    const size_t capacity = efv_round_up(EFV_MIN(rows, BLOCK_ROWS), STRIP_ROWS);
    c->fast = fast;
    c->padded = efv_round_up(fast->plan->lifter.dimension, LANES);
    c->list_stride = efv_padded_stride(capacity + LANES);
    EFV_SCRATCH(context, c->u, capacity * c->padded + LANES);
    EFV_SCRATCH(context, c->entries, EFV_QUAD * fast->quads);
    EFV_SCRATCH(context, c->narrow, fast->quads * TILE_VECTORS);
    EFV_SCRATCH(context, c->wide, fast->quads * EFV_WIDE_WORDS * TILE_VECTORS);
    EFV_SCRATCH(context, c->logits, fast->slot_count * TILE_VECTORS);
    EFV_SCRATCH(context, c->active, fast->slot_count);
    EFV_SCRATCH(context, c->members, fast->slot_count * c->list_stride);
    EFV_SCRATCH(context, c->ends, fast->slot_count);
    EFV_SCRATCH_ZEROED(context, c->sums, fast->slot_count * 2 * c->padded);
    EFV_SCRATCH_ZEROED(context, c->totals, 2 * c->padded);
    for (size_t slot = 0; slot < fast->slot_count; slot++)
        c->ends[slot] = c->members + slot * c->list_stride;
    return EFV_OK;
}

/* Adds S1, and what the evidence lacks: the offset, and the common part of eta times T. */
static void add_sums(const chunk *c, size_t rows, double *statistics) {
    const efv_plan *plan = c->fast->plan;
    const size_t dimension = plan->q / 2, padded = c->padded;
    double evidence = (double)rows * plan->offset;
    for (size_t slot = 0; slot < c->fast->slot_count; slot++) {
        const size_t k = c->fast->slots[slot].component;
        double *s1 = statistics + EFV_STATISTIC_S0 + plan->components + k * plan->q;
        for (size_t half = 0; half < 2; half++)
            for (size_t d = 0; d < dimension; d += LANES) {
                const vfloat sums = vload(c->sums + (2 * slot + half) * padded + d);
                add_to_doubles(s1 + half * dimension + d, sums, dimension - d);
                add_to_doubles(c->totals + half * padded + d, sums, LANES);
            }
    }
    for (size_t half = 0; half < 2; half++)
        for (size_t d = 0; d < dimension; d++)
            evidence += plan->common[half * dimension + d] * c->totals[half * padded + d];
    statistics[EFV_STATISTIC_COUNT] += (double)rows;
    statistics[EFV_STATISTIC_EVIDENCE] += evidence;
}

static efv_status run_chunk(efv_context *context, const efv_fast_plan *fast,
                            const efv_pass_job *job) {
    const size_t components = fast->plan->components;
    double *statistics = job->results.statistics;
    size_t taken = 0;
    chunk c;
    EFV_TRY(prepare_chunk(context, fast, job->rows.count, &c));
    if (job->results.posteriors)
        memset(job->results.posteriors, 0, job->rows.count * components * sizeof(double));
    for (size_t block = 0; block < job->rows.count; block += BLOCK_ROWS) {
        EFV_TRY(efv_check_cancelled(context));
        const size_t count = EFV_MIN(BLOCK_ROWS, job->rows.count - block);
        c.evidence = vsplat(0);
        for (size_t first = block; first < block + count; first += STRIP_ROWS)
            EFV_TRY(assign_strip(context, &c, job, first, &taken));
        const efv_pass_job part = efv_pass_job_slice(job, components, block, count);
        empty_lists(&c, &part.results);
        if (statistics)
            statistics[EFV_STATISTIC_EVIDENCE] += vsum(c.evidence);
    }
    if (statistics)
        add_sums(&c, taken, statistics);
    return EFV_OK;
}

const efv_fast_kernels EFV_ISA_SYMBOL(efv_fast_passes) = {run_chunk};
