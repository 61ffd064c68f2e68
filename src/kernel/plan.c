#include "kernel/plan.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/number.h"

/* Float32 loses about 1e-7 of the terms that cancel in a logit or a variance. It is trusted up to
 * these limits on a Gaussian's kappa = sum of mean^2 / variance, on one term of it, and on a bias.
 */
static const double SOUND_KAPPA = 3e3, SOUND_KAPPA_TERM = 1e3, SOUND_SIZE = 3e4;

/* Below this, no product of a parameter and a T that float32 takes can overflow. */
static const double LARGEST_PARAMETER = 1e18;
static const float IMPOSSIBLE = -1e37f; /* stands for a bias of minus infinity */

/* With EFV_QUANTISED_LENGTH, and what rounding adds to both, every sum fits in int32. */
static const double QUANTISED_ETA_LENGTH = 65000, SMALLEST_STEP = 1e-30;

static efv_status find_offset(efv_context *context, efv_plan *plan) {
    EFV_SCOPE(context);
    double *biases;
    size_t count = 0;
    EFV_SCRATCH(context, biases, plan->components);
    for (size_t k = 0; k < plan->components; k++)
        if (isfinite(plan->logits->bias[k]))
            biases[count++] = plan->logits->bias[k];
    plan->offset = count ? efv_median(biases, count) : NAN;
    return EFV_OK;
}

typedef struct norms {
    double sum, length, largest;
} norms;

static norms measure(const double *values, size_t count) {
    norms n = {0};
    for (size_t i = 0; i < count; i++) {
        n.sum += fabs(values[i]);
        n.length += values[i] * values[i];
        n.largest = EFV_MAX(n.largest, fabs(values[i]));
    }
    n.length = sqrt(n.length);
    return n;
}

/* The mean of the etas, in which long ones count less, so that a few tight components cannot move
 * it. This is one step of Weiszfeld's search for their geometric median. */
static efv_status find_common(efv_context *context, efv_plan *plan) {
    EFV_SCOPE(context);
    double *sums, total = 0;
    EFV_SCRATCH_ZEROED(context, sums, plan->q);
    for (size_t k = 0; k < plan->components; k++) {
        const double *eta = plan->logits->eta + k * plan->q;
        const double weight = 1 / (measure(eta, plan->q).length + SMALLEST_STEP);
        total += weight;
        for (size_t i = 0; i < plan->q; i++)
            sums[i] += weight * eta[i];
    }
    for (size_t i = 0; i < plan->q; i++)
        plan->common[i] = (float)(sums[i] / total);
    return EFV_OK;
}

/* The terms are (u - mean) / deviation and (u^2 - 2 mean u) / (sqrt 2 variance). */
static float sensitivity(const double *eta, size_t dimension) {
    double sum = 0;
    for (size_t d = 0; d < dimension; d++) {
        const double precision = 2 * fabs(eta[dimension + d]);
        sum += precision + precision * precision / 2 + 2 * eta[d] * eta[d];
    }
    return (float)sqrt(sum / (double)(2 * dimension));
}

static bool is_fragile(const efv_lift *lift, const double *eta, norms size, double bias) {
    if (lift->kind != EFV_LIFT_QUADRATIC)
        /* A logarithm has an absolute error even where it is near zero. */
        return fabs(bias) + (lift->kind == EFV_LIFT_LOG ? size.sum : 0) > SOUND_SIZE;
    double kappa = 0, largest = 0;
    for (size_t d = 0; d < lift->dimension; d++) {
        const double precision = 2 * fabs(eta[lift->dimension + d]);
        const double term = precision > 0 ? eta[d] * eta[d] / precision : 0;
        kappa += term;
        largest = EFV_MAX(largest, term);
    }
    return kappa > SOUND_KAPPA || largest > SOUND_KAPPA_TERM || fabs(bias) > SOUND_SIZE;
}

/* The error grows by what the estimate's own float32 arithmetic may add. */
static efv_estimate make_estimate(double step, double bias, double error) {
    if (bias == -INFINITY)
        return (efv_estimate){.bias = IMPOSSIBLE};
    error += 4 * FLT_EPSILON * fabs(bias) + FLT_EPSILON;
    return (efv_estimate){(float)step, (float)bias, (float)error, (float)(-2 * log(error))};
}

/* Returns the step, and sets what quantising may add to the error for each unit of a row's size.
 * `eta` is room for the component's own part. */
static double quantise_component(efv_plan *plan, size_t k, double *eta, double *error) {
    for (size_t i = 0; i < plan->q; i++)
        eta[i] = plan->logits->eta[k * plan->q + i] - plan->common[i];
    const norms size = measure(eta, plan->q);
    const double step =
        fmax(fmax(size.length / QUANTISED_ETA_LENGTH, size.largest / INT16_MAX), SMALLEST_STEP);
    double lost = 0, kept = 0;
    for (size_t i = 0; i < plan->q; i++) {
        const int32_t rounded = efv_nearest(eta[i] * (1 / step));
        plan->pairs[k * plan->pair_stride + i] = (int16_t)rounded;
        lost += (eta[i] - rounded * step) * (eta[i] - rounded * step);
        kept += abs(rounded) * step;
    }
    /* Cauchy-Schwarz bounds the effect of rounding eta, and each entry of T is half a step off. */
    *error = sqrt(lost) + kept / (2 * EFV_QUANTISED_LENGTH);
    return step / EFV_QUANTISED_LENGTH;
}

static void pack_component(efv_plan *plan, size_t k, double common_length, double *work) {
    const size_t q = plan->q;
    const double *eta = plan->logits->eta + k * q, bias = plan->logits->bias[k] - plan->offset;
    const norms size = measure(eta, q);
    if (!(size.sum < LARGEST_PARAMETER && (fabs(bias) < LARGEST_PARAMETER || bias == -INFINITY))) {
        plan->fits_float = false;
        return;
    }
    for (size_t i = 0; i < q; i++)
        plan->eta[k * plan->padded + i] = (float)eta[i];
    plan->fragile[k] = bias > -INFINITY && is_fragile(&plan->logits->lift, eta, size, bias);
    plan->any_fragile |= plan->fragile[k];
    plan->longest_eta = fmaxf(plan->longest_eta, (float)size.length);

    const double rounding = ((double)q + 16) * (FLT_EPSILON / 2) * size.length;
    efv_estimate floats = make_estimate(1, bias, rounding);
    floats.leeway = -INFINITY;
    plan->estimates[EFV_ROUTE_FLOATS][k] = floats;
    plan->trusting[k] = plan->fragile[k] ? floats : (efv_estimate){1, floats.bias, 0, INFINITY};
    if (plan->sensitivities)
        plan->sensitivities[k] = sensitivity(eta, plan->lifter.dimension);
    if (plan->pairs) {
        double error;
        const double step = quantise_component(plan, k, work, &error);
        /* T is rounded to float32, and so is its product with the common part. */
        error += FLT_EPSILON / 2 * (16 * size.length + (sqrt((double)q) + 16) * common_length);
        plan->estimates[EFV_ROUTE_PAIRS][k] = make_estimate(step, bias, error);
    }
}

static efv_status pack_components(efv_context *context, efv_plan *plan) {
    EFV_SCOPE(context);
    double *work;
    EFV_SCRATCH(context, work, plan->q);
    if (plan->pairs || plan->logits->fidelity == EFV_FIDELITY_FAST)
        EFV_TRY(find_common(context, plan));
    for (size_t i = 0; i < plan->q; i++)
        work[i] = plan->common[i];
    const double common_length = measure(work, plan->q).length;
    plan->fits_float = common_length < LARGEST_PARAMETER;
    for (size_t k = 0; k < plan->components && plan->fits_float; k++)
        pack_component(plan, k, common_length, work);
    return EFV_OK;
}

/* Each entry is what its bits add to the least logit that the component can give. */
static void tabulate_component(efv_plan *plan, size_t k, size_t lanes) {
    const efv_lifter *lifter = &plan->lifter;
    const double *eta = plan->logits->eta + k * plan->q;
    double least = plan->logits->bias[k] - plan->offset, range = 0;
    for (size_t d = 0; d < plan->q; d++) {
        const double gain = eta[d] * lifter->scale[d];
        least += EFV_MIN(gain, 0) - gain * lifter->centre[d];
        range += fabs(gain);
    }
    const double step = fmax(range / (double)(UINT16_MAX - plan->groups), SMALLEST_STEP);
    const size_t width = (size_t)__builtin_ctzl(lanes), in_word = efv_groups_in_word(lanes);
    for (size_t group = 0; group < plan->groups; group++) {
        double entries[EFV_WIDEST] = {0}, lowest = 0;
        for (size_t bit = 0; bit < width; bit++) {
            const size_t place = group % in_word * width + bit;
            const size_t d = group / in_word * 32 + (place ^ 7);
            const double gain = place < 32 && d < plan->q ? eta[d] * lifter->scale[d] / step : 0;
            lowest += EFV_MIN(gain, 0);
            for (size_t i = 0; i < (size_t)1 << bit; i++)
                entries[((size_t)1 << bit) + i] = entries[i] + gain;
        }
        uint32_t *table = plan->tables + (k / 2 * plan->groups + group) * lanes;
        for (size_t i = 0; i < lanes; i++)
            table[i] |= (uint32_t)efv_nearest(entries[i] - lowest) << k % 2 * 16;
    }
    plan->estimates[EFV_ROUTE_TABLES][k] =
        make_estimate(step, least, step * ((double)plan->groups / 2 + 1));
}

static efv_status tabulate(efv_context *context, efv_plan *plan, size_t lanes) {
    plan->groups = efv_divide_up(plan->q, 32) * efv_groups_in_word(lanes);
    EFV_NEW(context, plan->tables,
            efv_product(efv_divide_up(plan->components, 2), plan->groups * lanes));

    for (size_t k = 0; k < plan->components; k++)
        tabulate_component(plan, k, lanes);
    return EFV_OK;
}

/* NEON has no dot product of int16, and takes more instructions for one than for floats. */
#ifdef __x86_64__
static const bool HAS_DOT_PRODUCT = true;
#else
static const bool HAS_DOT_PRODUCT = false;
#endif

/* Integers halve the product, but rows must be rounded, and leading logits taken again. */
static bool pairs_pay(size_t components, size_t q) {
    return HAS_DOT_PRODUCT && components >= (q >= 256 ? 16 : 48) && q >= 32 &&
           components * q >= 6000;
}

/* Tables need at least eight lanes, and a moderate lift, since this route never checks |T|. */
static bool tables_pay(const efv_plan *plan, size_t lanes) {
    const efv_lift *lift = &plan->logits->lift;
    return lift->binary && lift->kind == EFV_LIFT_LINEAR && lanes >= 8 && plan->pairs &&
           plan->q <= 8192 && measure(plan->lifter.centre, plan->q).largest < 1e3 &&
           measure(plan->lifter.scale, plan->q).largest < 1e6;
}

efv_status efv_plan_new(efv_context *context, const efv_logits *logits, efv_plan **plan) {
    const size_t components = logits->components, q = efv_lift_length(&logits->lift);
    const size_t lanes = EFV_ISA_SELECT(context->isa, efv_lifts)->lanes;
    EFV_OWNED(efv_plan) made = NULL;
    EFV_NEW(context, made, 1);
    *made = (efv_plan){
        .logits = logits,
        .isa = context->isa,
        .components = components,
        .q = q,
        .padded = efv_round_up(q, lanes),
        .pair_stride = 2 * efv_padded_stride(efv_divide_up(q, 2)),
        .sound_size = logits->lift.kind == EFV_LIFT_QUADRATIC ? SOUND_KAPPA : SOUND_SIZE,
    };
    EFV_ASSIGN(made->lifter_memory,
               efv_allocate(context, efv_lifter_size(logits->lift.dimension), false));
    made->lifter = efv_lifter_make(&logits->lift, made->lifter_memory);
    made->without_squares = made->lifter;
    if (logits->lift.kind == EFV_LIFT_QUADRATIC)
        made->without_squares.kind = EFV_LIFT_LINEAR;
    EFV_NEW(context, made->eta, efv_product(components, made->padded) + lanes);
    EFV_NEW(context, made->common, made->padded);
    EFV_NEW(context, made->fragile, components);
    EFV_NEW(context, made->trusting, components);
    for (int route = 0; route < EFV_ROUTES; route++)
        EFV_NEW(context, made->estimates[route], components);
    if (pairs_pay(components, q))
        EFV_NEW(context, made->pairs, efv_product(components, made->pair_stride));
    if (HAS_DOT_PRODUCT && logits->lift.kind == EFV_LIFT_QUADRATIC && q >= 64)
        EFV_NEW(context, made->sensitivities, components);

    EFV_TRY(find_offset(context, made));
    EFV_TRY(pack_components(context, made));
    if (made->fits_float && tables_pay(made, lanes))
        EFV_TRY(tabulate(context, made, lanes));
    *plan = EFV_TAKE(made);
    return EFV_OK;
}

void efv_plan_free(efv_plan *plan) {
    if (!plan)
        return;
    free(plan->lifter_memory);
    free(plan->eta);
    free(plan->common);
    free(plan->sensitivities);
    free(plan->fragile);
    for (int route = 0; route < EFV_ROUTES; route++)
        free(plan->estimates[route]);
    free(plan->trusting);
    free(plan->pairs);
    free(plan->tables);

    free(plan);
}
