#include "recipe/settings.h"

#include <stdio.h>
#include <string.h>

#include "io/file/input.h"
#include "io/file/text.h"
#include "recipe/fields.h"
#include "recipe/json.h"
#include "recipe/network.h"
#include "recipe/presets.h"

enum { LARGEST_RECIPE_FILE = 1 << 20 };

struct efv_settings {
    json_t *recipe; /* NULL unless one was asked for */
    bool preset;
    const char *usual; /* the preset for images if nothing else is asked for; NULL is "default" */
    json_t *changes;
    efv_network *network;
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

efv_status efv_settings_copy(efv_context *context, const efv_settings *from, const char *usual,
                             efv_settings **copy) {
    EFV_TRY(efv_settings_new(context, copy));
    (*copy)->usual = usual;
    if (!from)
        return EFV_OK;
    (*copy)->preset = from->preset;
    (*copy)->recipe = json_incref(from->recipe);
    (*copy)->network = efv_network_share(from->network);
    return json_object_update((*copy)->changes, from->changes) ? EFV_OUT_OF_MEMORY(context)
                                                               : EFV_OK;
}

void efv_settings_free(efv_settings *settings) {
    if (!settings)
        return;
    json_decref(settings->recipe);
    json_decref(settings->changes);
    efv_network_free(settings->network);
    free(settings);
}

static bool decides(const json_t *settings, const char *name) {
    const json_t *value = json_object_get(settings, name);
    const char *text = json_string_value(value);
    return value && !(text && (strcmp(text, "auto") == 0 || !*text));
}

bool efv_settings_changes(const efv_settings *settings, const char *name) {
    return settings && decides(settings->changes, name);
}

bool efv_settings_has(const efv_settings *settings, const char *name) {
    if (!settings)
        return false;
    bool has = decides(settings->changes, name) || decides(settings->recipe, name);
    const json_t *channels = json_object_get(settings->recipe, "channels");
    for (size_t i = 0; i < json_array_size(channels); i++)
        has |= decides(json_array_get(channels, i), name);
    return has;
}

static bool asks_for(const efv_settings *settings, const char *flag) {
    return settings && json_is_true(json_object_get(settings->changes, flag)
                                        ?: json_object_get(settings->recipe, flag));
}

bool efv_settings_is_anomaly(const efv_settings *settings) { return asks_for(settings, "anomaly"); }

/* The preset for images if no other is asked for. */
static const char *usual_preset(const efv_settings *settings) {
    if (asks_for(settings, "anomaly"))
        return "anomaly";
    if (asks_for(settings, "spots"))
        return "spots";
    return settings && settings->usual ? settings->usual : "default";
}

bool efv_settings_leave_channels(const efv_settings *settings) {
    bool left = !settings || !settings->recipe;
    const efv_field *field;
    for (size_t i = 0; (field = efv_field_at(i)); i++)
        left &=
            field->traits & EFV_WHOLE_RECIPE || !efv_settings_changes(settings, field->option.name);
    return left;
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

efv_status efv_settings_set_network(efv_context *context, efv_settings *settings, const void *bytes,
                                    size_t size) {
    efv_network *network;
    EFV_TRY(efv_network_new(context, bytes, size, &network));
    efv_network_free(settings->network);
    settings->network = network;
    return EFV_OK;
}

efv_status efv_settings_set(efv_context *context, efv_settings *settings, const char *name,
                            const char *value) {
    json_t *json;
    if (strcmp(name, "network") == 0) {
        EFV_FREED char *bytes = NULL;
        size_t size;
        EFV_TRY(efv_read_file(context, value, EFV_MAX_NETWORK_BYTES, &bytes, &size));
        EFV_TRY_IN(context, efv_settings_set_network(context, settings, bytes, size), "%s", value);
        return EFV_OK;
    }
    if (strcmp(name, "recipe") == 0) {
        bool preset;
        EFV_TRY(load_recipe(context, value, &json, &preset));
        json_decref(settings->recipe);
        settings->recipe = json;
        settings->preset = preset;
        return EFV_OK;
    }
    if (strcmp(name, "descriptor") == 0 && strcmp(value, "auto") == 0) { /* the recipe's own */
        json_object_del(settings->changes, name);
        return EFV_OK;
    }
    EFV_TRY(efv_field_parse(context, name, value, &json));
    return json_object_set_new(settings->changes, name, json) ? EFV_OUT_OF_MEMORY(context) : EFV_OK;
}

/* A preset's K is only a preference: there may be too little data for it, or a vocabulary already.
 */
static void loosen_components(efv_recipe *recipe, const efv_recipe *learned) {
    for (size_t i = 0; i < recipe->channel_count; i++) {
        recipe->channels[i].chosen_components = false;
        if (learned)
            recipe->channels[i].mixture.components = learned->channels[i].mixture.components;
    }
}

/* The default recipe is for real-valued families, so another family asks for its own descriptor. */
static bool asks_for_own_channel(const efv_settings *settings) {
    const char *family = efv_settings_changes(settings, "family")
                             ? json_string_value(json_object_get(settings->changes, "family"))
                             : NULL;
    return efv_settings_changes(settings, "descriptor") ||
           (family && !(efv_family_traits(family) & EFV_FAMILY_REAL));
}

static bool same_network(const efv_network *a, const efv_network *b) {
    return a && b && a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

/* A network's channels join those of a recipe or descriptor, unless the user has listed layers. */
static efv_status use_network(efv_context *context, const efv_settings *settings,
                              efv_recipe *recipe) {
    recipe->network = settings->network;
    const bool fields = asks_for(settings, "anomaly") || asks_for(settings, "spots");
    if (!efv_settings_has(settings, "loss") && !asks_for(settings, "anomaly"))
        recipe->head.loss = EFV_LOSS_AUTO;
    if (efv_settings_changes(settings, "layer") && efv_settings_has(settings, "descriptor"))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "'layer' would replace the descriptor; to have both, leave it out or give "
                        "each a channel in a recipe file");
    if (efv_settings_has(settings, "layer"))
        return EFV_OK;
    if (!settings->recipe && !efv_settings_changes(settings, "descriptor"))
        recipe->channel_count = 0;
    recipe->head.reweigh |= !fields && !efv_settings_has(settings, "reweigh");
    return efv_add_network_channels(context, fields,
                                    !settings->recipe && !asks_for_own_channel(settings), recipe);
}

efv_status efv_settings_resolve(efv_context *context, const efv_settings *settings,
                                efv_material material, size_t bands, const efv_recipe *learned,
                                efv_recipe *recipe) {
    EFV_JSON standard = NULL;
    const json_t *base = settings ? settings->recipe : NULL;
    bool preset = settings && settings->preset;
    const bool has_network = settings && settings->network;
    if (learned && has_network && !same_network(learned->network, settings->network))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the vocabulary was not learned with this network; leave the network out, "
                        "or fit a new vocabulary");
    if (!base && !learned && !has_network && material == EFV_IMAGES &&
        !asks_for_own_channel(settings)) {
        EFV_TRY(load_recipe(context, usual_preset(settings), &standard, &preset));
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
    if (material != EFV_IMAGES && efv_settings_has(settings, "descriptor") &&
        !efv_settings_changes(settings, "descriptor"))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the recipe is for images, but the inputs are descriptors; leave it out");
    const char *single = efv_settings_changes(settings, "layer") ? "layer" : "descriptor";
    if (recipe->channel_count > 1 && efv_settings_changes(settings, single))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "'%s' asks for one channel, but the %s has %zu; leave one out", single,
                        learned ? "vocabulary" : "recipe", recipe->channel_count);
    if (preset)
        loosen_components(recipe, learned);
    if (has_network && !learned)
        EFV_TRY(use_network(context, settings, recipe));
    if (settings)
        EFV_TRY(efv_recipe_apply(context, settings->changes, recipe));
    recipe->bands = bands;
    EFV_TRY(efv_recipe_complete(context, material, recipe));
    if (!learned)
        return efv_recipe_check_all_used(context, recipe);
    const char *changed = recipe->bands != learned->bands
                              ? "bands"
                              : efv_first_difference(recipe, learned, EFV_LEARNED);
    if (changed)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the vocabulary was learned with another '%s'; leave that setting out, or "
                        "fit a new vocabulary",
                        changed);
    return EFV_OK;
}

efv_status efv_settings_describe(efv_context *context, const efv_settings *settings, char **json) {
    efv_recipe recipe;
    EFV_TRY(efv_settings_resolve(context, settings, EFV_IMAGES, 0, NULL, &recipe));
    EFV_JSON described = efv_recipe_to_json(&recipe);
    json_t *about = settings ? json_object_get(settings->recipe, "about") : NULL;
    if (about && json_object_set(described, "about", about) != 0)
        return EFV_OUT_OF_MEMORY(context);
    return efv_json_to_text(context, EFV_TAKE(described), json);
}

efv_status efv_recipe_from_json(efv_context *context, const json_t *json, size_t bands,
                                efv_network *network, efv_recipe *recipe) {
    EFV_TRY(read_whole_recipe(context, json, recipe));
    recipe->bands = bands;
    recipe->network = network;
    const bool images =
        recipe->channels[0].sampling.descriptor != EFV_AUTO || recipe->channels[0].layer[0];
    return efv_recipe_complete(context, images ? EFV_IMAGES : EFV_VECTORS, recipe);
}
