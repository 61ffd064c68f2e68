/* Cuts sets of rows into spans, and sends those through the GPU in rounds of bounded memory. A
 * set's spans depend on nothing but its size and the GPU, and merge in order: so neither the rounds
 * nor the other sets change a bit of its statistics. */
#include "cuda/rounds.h"

#include <math.h>
#include <string.h>

#include "cuda/card.h"

_Static_assert(EFV_CUDA_QUADRATIC == (int)EFV_LIFT_QUADRATIC && EFV_CUDA_LOG == (int)EFV_LIFT_LOG &&
                   EFV_CUDA_DOUBLE == (int)EFV_ROWS_DOUBLE && EFV_CUDA_BITS == (int)EFV_ROWS_BITS &&
                   EFV_CUDA_EVIDENCE == (int)EFV_STATISTIC_EVIDENCE &&
                   EFV_CUDA_S0 == (int)EFV_STATISTIC_S0,
               "launch.h must agree with the library");

enum {
    ROUND_BYTES = 256 << 20,
    SPAN_VALUES = 4 << 20,
    SHORT_FUSED_SPAN = 1024,
    SHORT_EXACT_SPAN = 256
};

typedef struct schedule {
    const efv_plan *plan;
    bool hard;
    const efv_rows *sets;
    size_t count;
    const efv_pass_results *for_rows; /* of one set; or NULL, for the statistics of each */
    efv_launch launch;
    size_t *starts;
    efv_rows *pieces; /* the rows of each span */
    size_t span_count, round, longest;
    size_t slot_size; /* of a span's rows, if any are on the host */
    char *slots;
    size_t prefix_size; /* of what is uploaded first: the model and the spans */
} schedule;

/* The fewest groups of columns that hold T, or 0 if the fused kernel cannot be used. */
static int count_groups(const efv_plan *plan) {
    int groups = 1;
    while ((size_t)groups * EFV_PATCH_COLUMNS < plan->q)
        groups *= 2;
    return plan->fits_float && groups <= EFV_PATCHES ? groups : 0;
}

static efv_launch describe_model(const efv_card *card, const schedule *s) {
    const efv_plan *plan = s->plan;
    const efv_lifter *lifter = &plan->lifter;
    efv_launch launch = {.stream = card->stream,
                         .shared_limit = card->shared_limit,
                         .kind = (int)lifter->kind,
                         .dimension = (int)lifter->dimension,
                         .q = (int)plan->q,
                         .components = (int)plan->components,
                         .hard = s->hard,
                         .groups = s->for_rows ? 0 : count_groups(plan),
                         .lift_is_float = true,
                         .any_fragile = plan->any_fragile,
                         .offset = plan->offset,
                         .sound_size = plan->sound_size,
                         .longest_eta = plan->longest_eta};
    if (!launch.groups)
        return launch;
    launch.slabs = (int)efv_divide_up(plan->components, (size_t)efv_slab_components(launch.groups));
    launch.lift_is_float = lifter->fits_float;
    for (size_t d = 0; d < lifter->dimension; d++)
        launch.lift_is_float &= lifter->near_centre[d] == lifter->centre[d];
    for (size_t k = 0; k < plan->components; k++) {
        const double bias = fabs(plan->logits->bias[k] - plan->offset);
        if (!plan->fragile[k] && isfinite(bias))
            launch.largest_bias = fmaxf(launch.largest_bias, (float)bias);
    }
    return launch;
}

/* A large set's spans fill every processor equally often. A small one's are short, to reach more
 * processors, but long enough to be worth the sums that each writes. */
static size_t span_rows(const schedule *s, size_t processors, size_t rows) {
    const size_t widest = EFV_MAX(s->plan->lifter.dimension, s->plan->components);
    const size_t most = EFV_MIN((size_t)EFV_SPAN_ROWS, SPAN_VALUES / widest);
    const size_t short_span = s->launch.groups ? SHORT_FUSED_SPAN : SHORT_EXACT_SPAN;
    size_t spans = efv_divide_up(rows, EFV_MIN(most, short_span));
    if (spans > processors / 2)
        spans = efv_round_up(efv_divide_up(rows, most), processors);
    return efv_round_up(efv_divide_up(rows, spans), 32);
}

static efv_status cut_spans(efv_context *context, schedule *s) {
    const size_t processors = context->card->processors;
    EFV_SCRATCH_ZEROED(context, s->starts, s->count + 1);
    for (size_t set = 0; set < s->count; set++) {
        const size_t rows = s->sets[set].count;
        s->span_count += rows ? efv_divide_up(rows, span_rows(s, processors, rows)) : 0;
        s->starts[set + 1] = s->span_count;
    }
    EFV_SCRATCH(context, s->pieces, s->span_count);
    for (size_t set = 0; set < s->count; set++) {
        const efv_rows *rows = &s->sets[set];
        if (!rows->count)
            continue;
        const size_t step = span_rows(s, processors, rows->count);
        for (size_t first = 0, span = s->starts[set]; first < rows->count; first += step)
            s->pieces[span++] = efv_rows_slice(rows, first, EFV_MIN(step, rows->count - first));
        s->longest = EFV_MAX(s->longest, step);
        if (!rows->device)
            s->slot_size = EFV_MAX(s->slot_size, step * efv_row_size(rows->type, rows->dimension));
    }
    return EFV_OK;
}

static void *take(uintptr_t *next, size_t size) {
    const uintptr_t start = *next;
    *next += efv_round_up(size, 256);
    return size ? (void *)start : NULL; // NOLINT(performance-no-int-to-ptr)
}

#define TAKE(pointer, count) ((pointer) = take(&next, (count) * sizeof *(pointer)))

/* Places every array from `base` on, and returns how many bytes they take. */
static size_t lay_out(schedule *s, const char *base) {
    efv_launch *l = &s->launch;
    const efv_pass_results *results = s->for_rows ? s->for_rows : &(efv_pass_results){0};
    const size_t components = s->plan->components, dimension = s->plan->lifter.dimension;
    const size_t length = s->for_rows ? 0 : efv_statistics_length(components, s->plan->q);
    uintptr_t next = (uintptr_t)base;
    TAKE(l->eta, components * s->plan->q);
    TAKE(l->bias, components);
    TAKE(l->centre, dimension);
    TAKE(l->scale, dimension);
    TAKE(l->fragile, components);
    TAKE(l->starts, s->count + 1);
    TAKE(l->spans, s->span_count);
    s->prefix_size = next - (uintptr_t)base;

    TAKE(s->slots, s->round * s->slot_size);
    TAKE(l->totals, s->count * length);
    TAKE(l->exact, s->round * length);
    TAKE(l->tiles, efv_tile_fits(l->components, l->shared_limit)
                       ? 0
                       : s->round * EFV_EXACT_ROWS * efv_tile_width(l->components));
    TAKE(l->posteriors, results->posteriors ? s->round * s->longest * components : 0);
    TAKE(l->evidence, results->evidence ? s->round * s->longest : 0);
    TAKE(l->best, results->best ? s->round * s->longest : 0);
    if (l->groups) {
        const size_t slabs = (size_t)l->slabs;
        const size_t padded = slabs * (size_t)efv_slab_components(l->groups);
        TAKE(l->fragments, padded * (size_t)l->groups * EFV_PATCH_COLUMNS / 4);
        TAKE(l->constants, padded);
        TAKE(l->rough, s->round * components * efv_rough_width(l->groups));
        TAKE(l->rough_evidence, s->round);
        TAKE(l->summaries, slabs > 1 ? s->round * EFV_SPAN_ROWS * slabs : 0);
        TAKE(l->row_evidence, s->round * EFV_SPAN_ROWS);
        TAKE(l->any_deferred, s->round);
    }
    return next - (uintptr_t)base;
}

static efv_status find_room(efv_context *context, schedule *s) {
    const efv_card *card = context->card;
    const size_t fixed = lay_out(s, NULL);
    s->round = 1;
    const size_t each = lay_out(s, NULL) - fixed;
    s->round = EFV_MAX(1, ROUND_BYTES / EFV_MAX(each, 1));
    const size_t wave = EFV_MAX(card->processors, 1);
    if (s->round < s->span_count && s->round > wave)
        s->round -= s->round % wave;
    s->round = EFV_MIN(s->round, s->span_count);
    EFV_TRY(efv_card_provide(context, lay_out(s, NULL)));
    lay_out(s, card->work);
    return EFV_OK;
}

/* All in one transfer, from a copy on the host with the same layout. */
static efv_status upload_prefix(efv_context *context, const schedule *s) {
    EFV_SCOPE(context);
    const efv_plan *plan = s->plan;
    const efv_launch *l = &s->launch;
    char *const work = context->card->work, *prefix;
    if (s->prefix_size <= EFV_STAGING_SIZE)
        prefix = context->card->staging;
    else
        EFV_SCRATCH(context, prefix, s->prefix_size);
#define MIRROR(pointer) (void *)(prefix + ((const char *)(pointer)-work))
    memcpy(MIRROR(l->eta), plan->logits->eta, plan->components * plan->q * sizeof(double));
    memcpy(MIRROR(l->bias), plan->logits->bias, plan->components * sizeof(double));
    memcpy(MIRROR(l->centre), plan->lifter.centre, plan->lifter.dimension * sizeof(double));
    memcpy(MIRROR(l->scale), plan->lifter.scale, plan->lifter.dimension * sizeof(double));
    memcpy(MIRROR(l->fragile), plan->fragile, plan->components * sizeof(bool));
    memcpy(MIRROR(l->starts), s->starts, (s->count + 1) * sizeof(size_t));
    efv_span *spans = MIRROR(l->spans);
#undef MIRROR
    for (size_t i = 0, slot = 0; i < s->span_count; i++, slot++) {
        const efv_rows *rows = &s->pieces[i];
        if (slot == s->round)
            slot = 0;
        spans[i] =
            (efv_span){rows->device ? rows->data : s->slots + slot * s->slot_size,
                       rows->device ? rows->stride : efv_row_size(rows->type, rows->dimension),
                       slot * s->longest, (int)rows->count, (int)rows->type};
    }
    return efv_upload(context, prefix, s->prefix_size, work);
}

/* All spans but the last are equally long. */
static efv_status download_rows(efv_context *context, const schedule *s, const efv_launch *l) {
    const size_t first = l->first_span * s->longest, components = s->plan->components;
    const size_t rows = EFV_MIN(s->round * s->longest, s->sets->count - first);
    const efv_pass_results *to = s->for_rows;
    if (to->posteriors)
        EFV_TRY(efv_download(context, l->posteriors, rows * components * sizeof(double),
                             to->posteriors + first * components));
    if (to->evidence)
        EFV_TRY(efv_download(context, l->evidence, rows * sizeof(double), to->evidence + first));
    if (to->best)
        EFV_TRY(efv_download(context, l->best, rows * sizeof(int32_t), to->best + first));
    return EFV_OK;
}

static efv_status run_round(efv_context *context, const schedule *s, size_t first) {
    const size_t count = EFV_MIN(s->round, s->span_count - first);
    efv_launch l = s->launch;
    l.spans += first;
    l.first_span = first;
    l.span_count = (int)count;
    l.set_count = (int)s->count;
    if (first) /* so that a cancelled job leaves little in the queue */
        EFV_TRY(efv_card_wait(context));
    for (size_t i = 0; i < count; i++)
        if (!s->pieces[first + i].device)
            EFV_TRY(efv_upload_rows(context, &s->pieces[first + i], s->slots + i * s->slot_size));
    if (l.groups)
        EFV_CUDA(context, efv_launch_fused(&l));
    EFV_CUDA(context, efv_launch_exact(&l));
    if (s->for_rows)
        return download_rows(context, s, &l);
    EFV_CUDA(context, efv_launch_merge(&l));
    return EFV_OK;
}

/* Leaves the totals, if there are any, on their way in device memory. */
static efv_status run(efv_context *context, schedule *s) {
    EFV_SCOPE(context);
    EFV_TRY(efv_check_cancelled(context));
    s->launch = describe_model(context->card, s);
    EFV_TRY(cut_spans(context, s));
    if (!s->span_count)
        return EFV_OK;
    EFV_TRY(find_room(context, s));
    EFV_TRY(upload_prefix(context, s));
    if (s->launch.groups)
        EFV_CUDA(context, efv_launch_pack(&s->launch));
    for (size_t first = 0; first < s->span_count; first += s->round)
        EFV_TRY(run_round(context, s, first));
    return EFV_OK;
}

efv_status efv_cuda_sum_sets(efv_context *context, const efv_plan *plan, bool hard,
                             const efv_rows *sets, size_t count, const double **statistics) {
    EFV_ENTER(context, card);
    schedule s = {.plan = plan, .hard = hard, .sets = sets, .count = count};
    EFV_TRY(run(context, &s));
    const size_t length = efv_statistics_length(plan->components, plan->q);
    const size_t size = count * length * sizeof(double);
    double *totals = (double *)card->staging;
    if (size > EFV_STAGING_SIZE)
        EFV_SCRATCH(context, totals, count * length);
    if (s.span_count)
        EFV_TRY(efv_download(context, s.launch.totals, size, totals));
    else
        memset(totals, 0, size);
    for (size_t set = 0; set < count; set++)
        totals[set * length + EFV_STATISTIC_COUNT] = (double)sets[set].count;
    *statistics = totals;
    return EFV_OK;
}

efv_status efv_cuda_assign(efv_context *context, const efv_plan *plan, const efv_pass_job *job) {
    EFV_ENTER(context, card);
    return run(context, &(schedule){.plan = plan,
                                    .hard = job->assignment == EFV_ASSIGN_HARD,
                                    .sets = &job->rows,
                                    .count = 1,
                                    .for_rows = &job->results});
}
