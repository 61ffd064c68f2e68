#include "job/learn/spots.h"

#include "base/map.h"
#include "head/weights.h"
#include "io/dataset/inspection.h"
#include "job/regions.h"
#include "job/run.h"
#include "recipe/settings.h"

enum { FEWEST_INPUTS = 40, MOST_CLASSES = 32 };
static const double GOOD_ENOUGH = 0.95;

static efv_status with_spots(efv_context *context, const efv_settings *settings,
                             efv_settings **copy) {
    EFV_TRY(efv_settings_copy(context, settings, NULL, copy));
    return efv_settings_set(context, *copy, "spots", "true");
}

efv_status efv_choose_recipe(efv_context *context, const efv_settings *settings,
                             efv_training *training) {
    const efv_recipe *recipe = &training->recipe;
    EFV_TRY(efv_corpus_recipe(context, &training->corpus, settings, training->vocabulary,
                              &training->recipe));
    if (!training->dataset->region_count || efv_wants_fields(&recipe->head))
        return EFV_OK;
    if (!recipe->head.spots || !recipe->images || training->vocabulary)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "regions teach spots, which %s",
                        !recipe->images        ? "need images"
                        : training->vocabulary ? "this vocabulary was not learned for"
                                               : "are turned off");
    EFV_OWNED(efv_settings) copy = NULL;
    EFV_TRY(with_spots(context, settings, &copy));
    return efv_settings_resolve(context, copy, EFV_IMAGES, recipe->bands, NULL, &training->recipe);
}

/* Whether the labels look like an inspector's: a class is named as good, or has most inputs. */
static bool has_background(const efv_labels *labels) {
    size_t counts[MOST_CLASSES] = {0};
    bool found = false;
    for (size_t i = 0; i < labels->count; i++)
        counts[labels->items[i].class_index]++;
    for (size_t k = 0; k < labels->class_count; k++)
        found |= 2 * counts[k] > labels->count || efv_is_good_class(labels->class_names[k]);
    return found;
}

efv_status efv_consider_spots(efv_context *context, const efv_settings *settings,
                              efv_training *training) {
    const efv_recipe *recipe = &training->recipe;
    const efv_labels *labels = &training->labels;
    const bool open = recipe->images && recipe->head.spots == EFV_AUTO && !recipe->head.anomaly &&
                      recipe->turns != true && recipe->reduce == EFV_AUTO &&
                      !training->vocabulary && efv_settings_leave_channels(settings);
    if (!open || !(recipe->network || recipe->head.balance) || labels->multilabel ||
        labels->count < FEWEST_INPUTS || labels->class_count > MOST_CLASSES ||
        !(recipe->head.balance || has_background(labels)))
        return EFV_OK;
    EFV_OWNED(efv_settings) copy = NULL;
    efv_recipe *spots = &training->spot_recipe;
    EFV_TRY(with_spots(context, settings, &copy));
    /* A network without maps cannot serve, and the trial has no survey to learn a PCA from. */
    const efv_status status =
        efv_settings_resolve(context, copy, EFV_IMAGES, recipe->bands, NULL, spots);
    training->tries_spots = status == EFV_OK;
    for (size_t i = 0; training->tries_spots && i < spots->channel_count; i++)
        training->tries_spots = !spots->channels[i].pca;
    return status == EFV_ERROR_USAGE ? EFV_OK : status;
}

bool efv_spots_are_worth_trying(const efv_training *training, const efv_head *whole) {
    const uint32_t *groups = training->labels.groups;
    const size_t *members = training->corpus.members;
    bool can_hold_out = !groups;
    for (size_t i = 0; groups && i < training->corpus.count; i++)
        can_hold_out |= groups[members[i]] != groups[members[0]];
    return training->tries_spots && can_hold_out && whole->validated < GOOD_ENOUGH;
}

efv_status efv_spots_are_better(efv_context *context, const efv_training *training,
                                const efv_head *spots, const efv_head *whole, bool *better) {
    EFV_SCOPE(context);
    const efv_corpus *corpus = &training->corpus;
    efv_labels labels;
    EFV_TRY(efv_labels_select(context, &training->labels, corpus->members, corpus->count, &labels));
    EFV_TRY(efv_weigh_inputs(context, training->recipe.head.balance, &labels));
    const double variance = whole->validated * (1 - whole->validated);
    *better = spots->validated > whole->validated + sqrt(variance / efv_effective_count(&labels));
    return EFV_OK;
}

typedef struct region_job {
    const efv_training *training;
    const efv_field_shape *shape;
} region_job;

static efv_status read_member(efv_context *worker, size_t member, void *covered, void *argument) {
    const region_job *job = argument;
    const efv_corpus *corpus = &job->training->corpus;
    const size_t input = corpus->members[member];
    return efv_read_region(worker, job->training->dataset, input, corpus->sides + 2 * input,
                           job->shape->rows, job->shape->columns, covered);
}

/* Masking only some images of a class is an easy mistake. */
static efv_status remark_unmasked(efv_context *context, const efv_training *training) {
    EFV_SCOPE(context);
    const efv_corpus *corpus = &training->corpus;
    const efv_labels *labels = &training->labels;
    bool *masked;
    size_t count = 0, example = 0;
    EFV_SCRATCH_ZEROED(context, masked, labels->class_count);
    for (size_t counting = 0; counting < 2; counting++)
        for (const size_t *i = corpus->members; i < corpus->members + corpus->count; i++) {
            if (labels->starts[*i] == labels->starts[*i + 1])
                continue;
            const size_t k = labels->items[labels->starts[*i]].class_index;
            const bool has_mask = efv_dataset_region(training->dataset, *i);
            masked[k] |= has_mask && !efv_is_good_class(labels->class_names[k]);
            if (counting && masked[k] && !has_mask && !count++)
                example = k;
        }
    if (count)
        efv_notice(context,
                   "images that lack the mask that others of their class have count as all "
                   "background: %zu, as in %s",
                   count, labels->class_names[example]);
    return EFV_OK;
}

efv_status efv_read_regions(efv_context *context, const efv_training *training,
                            const efv_field_shape *shape, const uint8_t **regions) {
    const size_t count = training->corpus.count, places = efv_place_count(shape);
    uint8_t *covered, any = 0;
    *regions = NULL;
    if (!training->dataset->region_count || training->recipe.head.anomaly)
        return EFV_OK;
    EFV_SCRATCH(context, covered, efv_product(count, places));
    EFV_TRY(efv_map_run(context, &(efv_map){.stage = "reading masks",
                                            .count = count,
                                            .worker_bytes = EFV_WORKER_BYTES,
                                            .result_size = places,
                                            .table = covered,
                                            .produce = read_member,
                                            .job = &(region_job){training, shape}}));
    for (size_t i = 0; i < count * places; i++)
        any |= covered[i];
    *regions = covered;
    EFV_TRY(remark_unmasked(context, training));
    return any ? EFV_OK : EFV_FAIL(context, EFV_ERROR_INPUT, "all the training masks are black");
}
