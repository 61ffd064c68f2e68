/* Each trait may lie beyond the middle 98% of its training values by a margin of
 *
 *     (1/2 + 10 / n) times their width,     for n groups or inputs.
 *
 * Few inputs show little of the true range, so their margin is wide. */
#include "head/bounds.h"

#include <float.h>

#include "base/number.h"
#include "base/random.h"
#include "base/team.h"
#include "head/folds.h"

enum { MOST_DRAWN = 4096, TRIMMED_ONE_IN = 100 };

static const struct {
    const char *name;
    double least_margin; /* so that very even training inputs do not make a small change far off */
    const char *below, *above;
} traits[EFV_TRAITS] = {
    [EFV_TRAIT_BLANK] = {"blank", 0.5, "the training inputs were blank, and it is not",
                         "it is blank, unlike the training inputs"},
    [EFV_TRAIT_GRAIN] = {"grain", 0.06, "it is far smoother than the training images",
                         "it is far noisier than the training images"},
    [EFV_TRAIT_BRIGHTNESS] = {"brightness", 0.15, "it is far darker than the training images",
                              "it is far brighter than the training images"},
    [EFV_TRAIT_CONTRAST] = {"contrast", 0.1, "it has far less contrast than the training images",
                            "it has far more contrast than the training images"},
    [EFV_TRAIT_FIT] = {"fit", 1.5, "its descriptors lie far from those of training",
                       "its descriptors are far more uniform than those of training"},
};

static efv_status gather_profiles(efv_context *context, const efv_store *store,
                                  const efv_labels *labels, efv_profile **profiles, size_t *count) {
    size_t weighty = 0;
    for (size_t i = 0; i < labels->count; i++)
        weighty += efv_input_weight(labels, i) > 0;
    *count = EFV_MIN(weighty, (size_t)MOST_DRAWN);
    EFV_SCRATCH_ZEROED(context, *profiles, *count);
    for (size_t i = 0, passed = 0, drawn = 0; drawn < *count; i++) {
        if (efv_input_weight(labels, i) == 0 ||
            passed++ != efv_stratified(0, drawn, *count, weighty))
            continue;
        if (efv_team_holds(context, i))
            EFV_TRY(efv_store_get_profile(context, store, efv_team_place(context, i),
                                          &(*profiles)[drawn]));
        drawn++;
    }
    return efv_team_gather(context, *profiles, *count * sizeof **profiles);
}

efv_status efv_bounds_learn(efv_context *context, const efv_store *store, const efv_labels *labels,
                            efv_bounds *bounds) {
    EFV_SCOPE(context);
    efv_profile *profiles;
    double *values;
    efv_labels settled = *labels;
    size_t count, units;
    EFV_TRY(gather_profiles(context, store, labels, &profiles, &count));
    EFV_TRY(efv_settle_units(context, &settled, &units));
    EFV_SCRATCH(context, values, count);
    const double widths = 0.5 + 10 / (double)EFV_MIN(units, count);
    bounds->known = count > 1;
    for (size_t t = 0; bounds->known && t < EFV_TRAITS; t++) {
        for (size_t i = 0; i < count; i++)
            values[i] = profiles[i].traits[t];
        qsort(values, count, sizeof *values, efv_compare_doubles);
        const size_t trimmed = count / TRIMMED_ONE_IN;
        const double low = values[trimmed], high = values[count - 1 - trimmed];
        const double margin = fmax(widths * (high - low), traits[t].least_margin);
        bounds->least.traits[t] = (float)fmax(low - margin, -FLT_MAX);
        bounds->most.traits[t] = (float)fmin(high + margin, FLT_MAX);
    }
    return EFV_OK;
}

const char *efv_bounds_judge(const efv_bounds *bounds, const efv_profile *profile) {
    for (size_t t = 0; bounds->known && t < EFV_TRAITS; t++) {
        if (profile->traits[t] < bounds->least.traits[t])
            return traits[t].below;
        if (profile->traits[t] > bounds->most.traits[t])
            return traits[t].above;
    }
    return NULL;
}

bool efv_bounds_describe(const efv_bounds *bounds, json_t *header) {
    if (!bounds->known)
        return true;
    json_t *json = json_object();
    int failed = 0;
    for (size_t t = 0; t < EFV_TRAITS; t++)
        failed |= json_object_set_new(
            json, traits[t].name,
            json_pack("[ff]", (double)bounds->least.traits[t], (double)bounds->most.traits[t]));
    return (json_object_set_new(header, "bounds", json) | failed) == 0;
}

efv_status efv_bounds_restore(efv_context *context, const json_t *header, efv_bounds *bounds) {
    const json_t *json = json_object_get(header, "bounds");
    bounds->known = json;
    for (size_t t = 0; json && t < EFV_TRAITS; t++) {
        const json_t *pair = json_object_get(json, traits[t].name);
        const double least = json_number_value(json_array_get(pair, 0));
        const double most = json_number_value(json_array_get(pair, 1));
        if (json_array_size(pair) != 2 || least < -FLT_MAX || least > most || most > FLT_MAX)
            return EFV_FAIL(context, EFV_ERROR_INPUT, "the model's bounds are impossible");
        bounds->least.traits[t] = (float)least;
        bounds->most.traits[t] = (float)most;
    }
    return EFV_OK;
}
