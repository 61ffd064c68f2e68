/* The second stage: from products to posteriors, one vector of rows at a time. Estimates whose
 * error could matter are "in doubt": they are listed and refined by a dot product. */
#include <float.h>
#include <math.h>

#include "kernel/block.h"
#include "kernel/lanes.h"

/* The largest partial sum of a logit that float32 is trusted with. The terms of a Wishart on image
 * patches reach this for about one row in 200. */
static const float SOUND_TERM = 3e5f;

/* LANES rows of a block. */
typedef struct column {
    efv_block *block;
    size_t first, components, stride;
    float *logits;
    const efv_estimate *estimates;
    vfloat sizes, weights;
} column;

/* Turns products into estimates, and returns a lower bound on each row's largest logit. */
static vfloat scale_integers(const column c) {
    const vfloat common = vload(c.block->commons + c.first);
    vfloat bound = vsplat(-FLT_MAX);
    for (size_t k = 0; k < c.components; k++) {
        const efv_estimate e = c.estimates[k];
        float *at = c.logits + k * c.stride;
        const vfloat logit = vto_float(vload_int(at)) * (e.step * c.sizes) + (e.bias + common);
        vstore(at, logit);
        bound = vmax(bound, logit - e.error * c.sizes);
    }
    return bound;
}

/* Turns products into logits, and returns each row's largest. */
static vfloat add_biases(const column c) {
    vfloat largest = vsplat(-FLT_MAX), other = largest;
    for (size_t k = 0; k < c.components; k++) {
        float *at = c.logits + k * c.stride;
        const vfloat logit = vload(at) + c.estimates[k].bias;
        vstore(at, logit);
        /* Two running maxima take turns, so that neither waits for the last comparison. */
        const vfloat raised = vmax(other, logit);
        other = largest;
        largest = raised;
    }
    return vmax(largest, other);
}

static vfloat bound_largest(const column c) {
    vfloat bound = vsplat(-FLT_MAX);
    for (size_t k = 0; k < c.components; k++)
        bound = vmax(bound, vload(c.logits + k * c.stride) - c.estimates[k].error * c.sizes);
    return bound;
}

/* <eta, (u, u^2)> as <u, eta1 + eta2 u>. The padding of u is zero. */
SIMD_INLINE float dot_quadratic(const float *eta, const float *u, size_t dimension) {
    const float *second = eta + dimension;
    vfloat even = vsplat(0), odd = even;
    size_t i = 0;
    for (; i + LANES < dimension; i += 2 * (size_t)LANES) {
        const size_t j = i + LANES;
        even += (vload(second + i) * vload(u + i) + vload(eta + i)) * vload(u + i);
        odd += (vload(second + j) * vload(u + j) + vload(eta + j)) * vload(u + j);
    }
    if (i < dimension)
        even += (vload(second + i) * vload(u + i) + vload(eta + i)) * vload(u + i);
    return vsum(even + odd);
}

/* Sets <eta_k, T>, unless its partial sums show that float32 would not do. */
SIMD_INLINE bool dot_floats(const efv_block *block, size_t k, size_t row, double *dot) {
    const size_t padded = block->plan->padded;
    const float *a = block->plan->eta + k * padded, *b = block->t + row * block->t_stride;
    if (block->lacks_squares) { /* Gaussians' large terms show in the model or the logit. */
        *dot = dot_quadratic(a, b, block->plan->lifter.dimension);
        return fabs(*dot) < SOUND_TERM;
    }
    vfloat even = vsplat(0), odd = even;
    size_t i = 0;
    for (; i + 2 * (size_t)LANES <= padded; i += 2 * (size_t)LANES) {
        even += vload(a + i) * vload(b + i);
        odd += vload(a + i + LANES) * vload(b + i + LANES);
    }
    if (i < padded)
        even += vload(a + i) * vload(b + i);
    *dot = vsum(even + odd);
    return !lanes_greater(vmax(vabs(even), vabs(odd)), vsplat(SOUND_TERM));
}

static double dot_doubles(const double *a, const double *b, size_t count) {
    vdouble even = {0}, odd = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        even += load_doubles(a + i) * load_doubles(b + i);
        odd += load_doubles(a + i + HALF) * load_doubles(b + i + HALF);
    }
    even += odd;
    double sum = 0;
    for (int lane = 0; lane < HALF; lane++)
        sum += even[lane];
    for (; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Fills `refined` with the listed logits. */
static void refine(const column c, size_t count) {
    efv_block *block = c.block;
    const efv_plan *plan = block->plan;
    for (size_t i = 0; i < count; i++) {
        const size_t k = (size_t)block->listed[i] / LANES;
        const size_t row = c.first + (size_t)block->listed[i] % LANES;
        double dot;
        if (!plan->fragile[k] && !block->fragile[row] && !dot_floats(block, k, row, &dot))
            block->fragile[row] = true;
        if (plan->fragile[k] || block->fragile[row])
            dot = dot_doubles(plan->logits->eta + k * plan->q, efv_exact_t(block, row), plan->q);
        block->refined[i] = dot + (plan->logits->bias[k] - plan->offset);
    }
}

/* Marks as fragile the rows whose largest logit is far from zero, and returns whether any is. */
static bool mark_far_rows(const column c, vfloat largest) {
    const unsigned far =
        lanes_greater(keep_lanes(c.weights > 0, vabs(largest)), vsplat(c.block->plan->sound_size));
    for (unsigned left = far; left; left &= left - 1)
        c.block->fragile[c.first + (size_t)__builtin_ctz(left)] = true;
    return far;
}

static void find_best(const column c, vfloat largest) {
    vfloat best = vsplat(0);
    for (int32_t k = (int32_t)c.components - 1; k >= 0; k--)
        best = vselect(vload(c.logits + k * c.stride) == largest, (vfloat)vsplat_int(k), best);
    vstore_int(c.block->best + c.first, (vint)best);
}

/* Marks as fragile the rows whose largest logit is a small sum of large terms, as for a nearly
 * singular matrix under a Wishart. For Gaussians, plan.c finds such terms from the model alone. */
static bool mark_cancelling_rows(const column c, vfloat largest) {
    efv_block *block = c.block;
    const efv_plan *plan = block->plan;
    const vfloat reach = keep_lanes(c.weights > 0, c.sizes * plan->longest_eta);
    const unsigned suspects = lanes_greater(reach, vsplat(SOUND_TERM));
    if (!suspects || plan->lifter.kind == EFV_LIFT_QUADRATIC)
        return false;
    find_best(c, largest);
    bool any = false;
    for (unsigned left = suspects; left; left &= left - 1) {
        const size_t row = c.first + (size_t)__builtin_ctz(left);
        double dot;
        if (!dot_floats(block, (size_t)block->best[row], row, &dot))
            any = block->fragile[row] = true;
    }
    return any;
}

/* Turns logits into exp(logit - base), or zero under the cut, and returns their sums. With `end`,
 * those in doubt also become zero, and are listed as k * LANES + lane. */
SIMD_INLINE vfloat exponentiate(const column c, vfloat base, int32_t **end) {
    const vfloat lowest = vsplat(-c.block->cut);
    const vfloat highest = vsplat(c.block->route == EFV_ROUTE_FLOATS ? FLT_MAX : -c.block->lead);
    const vfloat leeway = end ? c.block->tolerance - 2 * vlog(c.sizes) : vsplat(0);
    vfloat sums = vsplat(FLT_MIN);
    vint kept = {0};
    base = vselect(c.weights > 0, base, vsplat(FLT_MAX / 2));
    for (size_t k = 0; k < c.components; k++) {
        float *at = c.logits + k * c.stride;
        const vfloat logit = vload(at) - base;
        vint keep = logit > lowest;
        if (end) {
            const efv_estimate e = c.estimates[k];
            const vfloat bar = vmax(lowest, vmin(highest, leeway + e.leeway));
            const vfloat utmost = logit + e.error * c.sizes;
            *end = append_lanes(*end, lanes_greater(utmost, bar), (int32_t)k * LANES);
            keep &= utmost <= bar;
        }
        const vfloat shares = keep_lanes(keep, vexp(logit));
        vstore(at, shares);
        sums += shares;
        kept -= keep;
    }
    c.block->kept += (size_t)vsum(vto_float(kept));
    return sums;
}

static void normalise(const column c, vfloat sums) {
    vstore(c.block->gains + c.first, c.weights / sums);
    add_to_doubles(c.block->evidence + c.first, vlog(sums), LANES);
}

static void start_evidence(const column c, vfloat base) {
    double *evidence = memset(c.block->evidence + c.first, 0, LANES * sizeof *evidence);
    add_to_doubles(evidence, base, LANES);
}

static bool too_many(const column c, size_t doubts) {
    return c.block->route != EFV_ROUTE_FLOATS && doubts > c.components * LANES / 4;
}

/* `base` is a lower bound on each row's largest logit. */
static bool assign_soft(const column c, vfloat base) {
    efv_block *block = c.block;
    int32_t *const listed = block->listed, *end = listed;
    float sums[LANES];
    vstore(sums, exponentiate(c, base, &end));
    const size_t count = (size_t)(end - listed);
    if (too_many(c, count))
        return false;
    refine(c, count);
    block->kept += count;

    /* A refined logit far above the base raises it, so that the exponential cannot overflow. Shares
     * taken from the old base are then too large, but still under exp(-lead) of the largest. */
    const double lead = 32;
    double *origins = block->evidence + c.first;
    start_evidence(c, base);
    for (size_t i = 0; i < count; i++)
        if (block->refined[i] - lead > origins[listed[i] % LANES])
            origins[listed[i] % LANES] = block->refined[i] - lead;
    for (size_t first = 0; first < count; first += LANES) {
        const size_t some = EFV_MIN(LANES, count - first);
        float shares[LANES] = {0};
        for (size_t i = 0; i < some; i++)
            shares[i] = (float)(block->refined[first + i] - origins[listed[first + i] % LANES]);
        const vfloat logits = vload(shares);
        vstore(shares, keep_lanes(logits > -block->cut, vexp(logits)));
        for (size_t i = 0; i < some; i++) {
            const size_t k = (size_t)listed[first + i] / LANES,
                         lane = (size_t)listed[first + i] % LANES;
            sums[lane] += c.logits[k * c.stride + lane] = shares[i];
        }
    }
    normalise(c, vload(sums));
    return true;
}

static bool assign_hard(const column c, vfloat base) {
    efv_block *block = c.block;
    int32_t *const listed = block->listed, *end = listed;
    base = vselect(c.weights > 0, base, vsplat(FLT_MAX / 2));
    for (size_t k = 0; k < c.components; k++) {
        const vfloat utmost =
            vload(c.logits + k * c.stride) - base + c.estimates[k].error * c.sizes;
        end = append_lanes(end, lanes_greater(utmost, vsplat(-FLT_MIN)), (int32_t)k * LANES);
    }
    const size_t count = (size_t)(end - listed);
    if (too_many(c, count))
        return false;
    refine(c, count);

    double *largest = block->evidence + c.first;
    int32_t *best = block->best + c.first;
    start_evidence(c, vsplat(-FLT_MAX));
    vstore_int(best, vsplat_int(0));
    for (size_t i = 0; i < count; i++) {
        const size_t lane = (size_t)listed[i] % LANES;
        const int32_t wins = block->refined[i] > largest[lane];
        best[lane] += wins * (listed[i] / LANES - best[lane]);
        largest[lane] = EFV_MAX(largest[lane], block->refined[i]);
    }
    return true;
}

static bool assign_from_floats(column c) {
    const efv_block *block = c.block;
    const bool any_fragile = block->plan->any_fragile;
    const vfloat largest = add_biases(c);
    const bool far = mark_far_rows(c, largest), cancelling = mark_cancelling_rows(c, largest);
    if (!far && !cancelling && !any_fragile) {
        start_evidence(c, largest);
        if (block->hard)
            find_best(c, largest);
        else
            normalise(c, exponentiate(c, largest, NULL));
        return true;
    }
    /* Error bounds are pessimistic, so only the fragile components or rows are given any. */
    if (!far && !cancelling)
        c.estimates = block->plan->trusting;
    for (int lane = 0; lane < LANES && !any_fragile; lane++)
        c.sizes[lane] *= block->fragile[c.first + lane];
    return (block->hard ? assign_hard : assign_soft)(c, bound_largest(c));
}

static bool assign_column(const column c) {
    if (c.block->route == EFV_ROUTE_FLOATS)
        return assign_from_floats(c);
    const vfloat base = scale_integers(c);
    mark_far_rows(c, base);
    return (c.block->hard ? assign_hard : assign_soft)(c, base);
}

static bool assign_strip(efv_block *block, size_t first, size_t count) {
    for (size_t row = first; row < first + count; row += LANES)
        if (!assign_column((column){.block = block,
                                    .first = row,
                                    .components = block->plan->components,
                                    .stride = block->stride,
                                    .logits = block->shares + row,
                                    .estimates = block->plan->estimates[block->route],
                                    .sizes = vload(block->sizes + row),
                                    .weights = vload(block->weights + row)}))
            return false;
    return true;
}

const efv_assign_stage EFV_ISA_SYMBOL(efv_assigning) = {assign_strip};
