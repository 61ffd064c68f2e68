#include "pipeline/settings.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "io/text.h"
#include "pipeline/pooling.h"
#include "pipeline/presets.h"

enum { LARGEST_RECIPE_FILE = 1 << 20, IMAGE_ITERATIONS = 10, OWN_ITERATIONS = 100 };

struct efv_settings {
    json_t *recipe; /* NULL unless one was asked for */
    bool preset;
    json_t *changes;
};

const char *efv_recipe_name(size_t index) {
    const efv_preset *preset = efv_presets;
    for (; preset->name && index > 0; index--)
        preset++;
    return preset->name;
}

efv_status efv_settings_new(efv_context *context, efv_settings **settings) {
    EFV_JSON changes = json_object();
    if (!changes)
        return EFV_OUT_OF_MEMORY(context);
    EFV_NEW(context, *settings, 1);
    (*settings)->changes = EFV_TAKE(changes);
    return EFV_OK;
}

void efv_settings_free(efv_settings *settings) {
    if (!settings)
        return;
    json_decref(settings->recipe);
    json_decref(settings->changes);
    free(settings);
}

bool efv_settings_has(const efv_settings *settings, const char *name) {
    const json_t *value = settings ? json_object_get(settings->changes, name) : NULL;
    return value && !(json_is_string(value) && strcmp(json_string_value(value), "auto") == 0);
}

size_t efv_family_index(const char *name) {
    size_t family = 0;
    while (strcmp(efv_family_name(family), name) != 0)
        family++;
    return family;
}

static efv_status read_whole_recipe(efv_context *context, const json_t *json, efv_recipe *recipe) {
    const json_t *channels = json_object_get(json, "channels");
    EFV_TRY(efv_recipe_init(context, channels ? json_array_size(channels) : 1, recipe));
    return efv_recipe_apply(context, json, recipe);
}

static efv_status parse_recipe(efv_context *context, const char *text, json_t **json) {
    json_error_t error;
    EFV_JSON parsed = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    if (!parsed)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "line %d: %s", error.line, error.text);
    efv_recipe checked;
    EFV_TRY(read_whole_recipe(context, parsed, &checked));
    *json = EFV_TAKE(parsed);
    return EFV_OK;
}

static efv_status load_recipe(efv_context *context, const char *name, json_t **json, bool *preset) {
    char known[512] = "";
    *preset = true;
    for (const efv_preset *p = efv_presets; p->name; p++) {
        if (strcmp(p->name, name) == 0)
            return parse_recipe(context, p->json, json);
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s, ", p->name);
    }
    *preset = false;
    if (name[0] == '{')
        return parse_recipe(context, name, json);
    if (!strpbrk(name, "./"))
        return EFV_FAIL(context, EFV_ERROR_USAGE, "recipe: '%s' is not one of %sor a .json file",
                        name, known);
    EFV_FREED char *text = NULL;
    size_t size;
    EFV_TRY(efv_read_text(context, name, LARGEST_RECIPE_FILE, &text, &size));
    EFV_TRY_IN(context, parse_recipe(context, text, json), "%s", name);
    return EFV_OK;
}

efv_status efv_settings_set(efv_context *context, efv_settings *settings, const char *name,
                            const char *value) {
    json_t *json;
    if (strcmp(name, "recipe") == 0) {
        bool preset;
        EFV_TRY(load_recipe(context, value, &json, &preset));
        json_decref(settings->recipe);
        settings->recipe = json;
        settings->preset = preset;
        return EFV_OK;
    }
    EFV_TRY(efv_setting_from_text(context, name, value, &json));
    return json_object_set_new(settings->changes, name, json) ? EFV_OUT_OF_MEMORY(context) : EFV_OK;
}

/* The first descriptor whose natural family is the channel's, or else the first of all. */
static size_t descriptor_for_family(size_t family) {
    for (size_t i = 0; family != EFV_AUTO && efv_descriptor(i); i++)
        if (efv_family_index(efv_descriptor(i)->family) == family)
            return i;
    return 0;
}

static efv_status complete_sampling(efv_context *context, efv_channel_recipe *channel,
                                    bool one_of_several) {
    efv_sampling *sampling = &channel->sampling;
    efv_mixture_settings *mixture = &channel->mixture;
    if (sampling->descriptor == EFV_AUTO)
        sampling->descriptor = descriptor_for_family(mixture->family);
    const efv_descriptor_info *descriptor = efv_descriptor(sampling->descriptor);
    if (sampling->patch == EFV_AUTO)
        sampling->patch = descriptor->patch;
    if (sampling->step == EFV_AUTO) /* the default's overlap, whatever the patch */
        sampling->step = EFV_MAX(1, descriptor->step * sampling->patch / descriptor->patch);
    sampling->min_pixels = EFV_MIN(sampling->min_pixels, sampling->max_pixels);
    if (mixture->family == EFV_AUTO)
        mixture->family = efv_family_index(descriptor->family);
    EFV_TRY(efv_sampling_check(context, sampling));

    const bool gaussian = mixture->family == efv_family_index("gaussian");
    if (channel->pca == EFV_AUTO)
        channel->pca = gaussian || descriptor->binarised ? descriptor->pca : 0;
    if (one_of_several) /* one --pca serves descriptors of several lengths */
        channel->pca = EFV_MIN(channel->pca,
                               efv_described_shape(sampling, &(efv_describe_request){0}).dimension);
    if (descriptor->binarised && !channel->pca)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "%s needs a PCA", descriptor->name);
    if (sampling->position && !gaussian)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "'position' needs the gaussian family");

    /* Our own covariances have known degrees of freedom, and carry their ridge already. */
    if (descriptor->degrees > 0 && mixture->family == efv_family_index(descriptor->family)) {
        if (isnan(mixture->degrees))
            mixture->degrees = descriptor->degrees * (double)(sampling->patch * sampling->patch);
        if (isnan(mixture->smoothing))
            mixture->smoothing = 0;
    }
    efv_pooling checked;
    return efv_pooling_parse(context, channel->pooling, &checked);
}

static efv_status complete_channel(efv_context *context, efv_material material,
                                   efv_channel_recipe *channel, bool one_of_several) {
    if (material == EFV_IMAGES)
        EFV_TRY(complete_sampling(context, channel, one_of_several));
    if (channel->mixture.family == EFV_AUTO)
        channel->mixture.family = efv_family_index(material == EFV_MATRICES ? "wishart"
                                                   : channel->packed_bits   ? "bernoulli"
                                                                            : "gaussian");
    if (channel->pca == EFV_AUTO)
        channel->pca = 0;
    if (channel->iterations == EFV_AUTO)
        channel->iterations = material == EFV_IMAGES ? IMAGE_ITERATIONS : OWN_ITERATIONS;

    const bool gaussian = channel->mixture.family == efv_family_index("gaussian");
    const bool signs =
        material == EFV_IMAGES && efv_descriptor(channel->sampling.descriptor)->binarised;
    if (channel->pca && !gaussian && !signs)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "PCA gives real numbers of either sign, which the %s family cannot take; "
                        "leave out 'pca' or use the gaussian family",
                        efv_family_name(channel->mixture.family));
    efv_encoding *encoding = &channel->encoding;
    if (encoding->layout != EFV_LAYOUT_EFV &&
        (!gaussian || encoding->encoder != EFV_ENCODER_FISHER))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "another tool's layout is only for Gaussian Fisher vectors");
    channel->mixture.hard =
        encoding->encoder == EFV_ENCODER_VLAD || encoding->encoder == EFV_ENCODER_BOW;
    return EFV_OK;
}

static efv_status complete(efv_context *context, efv_material material, efv_recipe *recipe) {
    recipe->images = material == EFV_IMAGES;
    if (!recipe->images) {
        efv_recipe defaults;
        EFV_TRY(efv_recipe_init(context, recipe->channel_count, &defaults));
        const char *name = efv_recipe_image_setting(recipe, &defaults);
        if (name)
            return EFV_FAIL(context, EFV_ERROR_USAGE,
                            "'%s' is a setting for images, but the inputs are descriptors", name);
    }
    for (size_t i = 0; i < recipe->channel_count; i++)
        EFV_TRY(
            complete_channel(context, material, &recipe->channels[i], recipe->channel_count > 1));
    return EFV_OK;
}

/* A preset's K is only a wish: there may be too little data for it, or a vocabulary already. */
static void loosen_components(efv_recipe *recipe, const efv_recipe *learned) {
    for (size_t i = 0; i < recipe->channel_count; i++) {
        recipe->channels[i].chosen_components = false;
        if (learned)
            recipe->channels[i].mixture.components = learned->channels[i].mixture.components;
    }
}

static bool asks_for_own_channel(const efv_settings *settings) {
    return efv_settings_has(settings, "descriptor") ||
           (efv_settings_has(settings, "family") &&
            strcmp(json_string_value(json_object_get(settings->changes, "family")), "gaussian") !=
                0);
}

efv_status efv_settings_resolve(efv_context *context, const efv_settings *settings,
                                efv_material material, const efv_recipe *learned,
                                efv_recipe *recipe) {
    EFV_JSON standard = NULL;
    const json_t *base = settings ? settings->recipe : NULL;
    bool preset = settings && settings->preset;
    if (!base && !learned && material == EFV_IMAGES && !asks_for_own_channel(settings)) {
        EFV_TRY(load_recipe(context, "default", &standard, &preset));
        base = standard;
    }

    if (learned) {
        *recipe = *learned;
        if (base)
            EFV_TRY(efv_recipe_apply(context, base, recipe));
    } else {
        EFV_TRY(base ? read_whole_recipe(context, base, recipe)
                     : efv_recipe_init(context, 1, recipe));
    }
    if (preset)
        loosen_components(recipe, learned);
    if (settings)
        EFV_TRY(efv_recipe_apply(context, settings->changes, recipe));
    EFV_TRY(complete(context, material, recipe));
    return learned ? efv_recipe_check_vocabulary(context, recipe, learned) : EFV_OK;
}

efv_status efv_recipe_from_json(efv_context *context, const json_t *json, efv_recipe *recipe) {
    EFV_TRY(read_whole_recipe(context, json, recipe));
    const bool images = recipe->channels[0].sampling.descriptor != EFV_AUTO;
    return complete(context, images ? EFV_IMAGES : EFV_VECTORS, recipe);
}
