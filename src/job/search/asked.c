#include "job/search/asked.h"

#include <string.h>

#include "job/fingerprint.h"
#include "recipe/fields.h"
#include "recipe/json.h"
#include "recipe/settings.h"

static efv_status to_json(efv_context *context, const efv_recipe *recipe, json_t **json) {
    *json = efv_recipe_to_json(recipe);
    return *json ? EFV_OK : EFV_OUT_OF_MEMORY(context);
}

static efv_status resolve_afresh(efv_context *context, const efv_settings *settings,
                                 efv_training *training) {
    EFV_OWNED(efv_settings) own = NULL;
    EFV_TRY(efv_settings_copy(context, settings, "search", &own));
    EFV_TRY(efv_corpus_recipe(context, &training->corpus, own, training->vocabulary,
                              &training->recipe));
    if (efv_wants_fields(&training->recipe.head))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "anomaly and spots make no vectors that an index could hold; a classifier "
                        "trained with --no-spots does");
    return EFV_OK;
}

/* The first setting that has another value in `b`, or NULL. */
static const char *find_difference(json_t *a, json_t *b) {
    const char *name;
    json_t *value;
    json_object_foreach(a, name, value) {
        json_t *other = json_object_get(b, name);
        if (json_equal(value, other))
            continue;
        if (!json_is_array(value) || json_array_size(value) != json_array_size(other))
            return json_is_array(value) ? "recipe" : name;
        for (size_t i = 0; i < json_array_size(value); i++)
            if (!json_equal(json_array_get(value, i), json_array_get(other, i)))
                return find_difference(json_array_get(value, i), json_array_get(other, i));
    }
    return NULL;
}

static efv_status refuse(efv_context *context, const char *name) {
    return EFV_FAIL(
        context, EFV_ERROR_USAGE,
        "the index was made with another '%s'; leave that out, or make it anew without an update",
        name);
}

static efv_status check_same(efv_context *context, const efv_recipe *recipe,
                             const efv_index *previous) {
    const efv_network *a = recipe->network, *b = previous->model->recipe.network;
    if (a != b && !(a && b && a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0))
        return refuse(context, "network");
    EFV_JSON json = NULL;
    EFV_TRY(to_json(context, recipe, &json));
    if (recipe->reduce == previous->codes.dimension)
        json_object_del(json, "reduce"); /* what "auto" came to may be spelled out */
    const char *name = find_difference(json, previous->asked);
    return name ? refuse(context, name) : EFV_OK;
}

/* The settings may be those that the index was made with, or only some of them. */
static efv_status check_settings(efv_context *context, const efv_settings *settings,
                                 const efv_index *previous, const efv_training *asked) {
    efv_training again = *asked;
    efv_status status = resolve_afresh(context, settings, &again);
    if (status == EFV_OK)
        status = check_same(context, &again.recipe, previous);
    if (status != EFV_ERROR_USAGE && status != EFV_ERROR_INPUT)
        return status;
    status =
        efv_settings_resolve(context, settings, asked->recipe.images ? EFV_IMAGES : EFV_VECTORS,
                             asked->recipe.bands, &asked->recipe, &again.recipe);
    EFV_TRY_IN(context, status, "an update keeps the index's settings");
    return check_same(context, &again.recipe, previous);
}

efv_status efv_index_ask(efv_context *context, const efv_settings *settings,
                         const efv_index_options *options, efv_training *training,
                         efv_index *index) {
    const efv_index *previous = options->previous;
    if (options->vocabulary)
        EFV_TRY(efv_hash_model(context, options->vocabulary, &index->vocabulary));
    if (!previous) {
        training->vocabulary = options->vocabulary;
        EFV_TRY(resolve_afresh(context, settings, training));
        return to_json(context, &training->recipe, &index->asked);
    }
    if (!previous->model)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the index was made from vectors, and cannot be updated");
    if (options->vocabulary && index->vocabulary != previous->vocabulary)
        return refuse(context, "vocabulary");
    index->vocabulary = previous->vocabulary;
    index->asked = json_deep_copy(previous->asked);
    if (!index->asked)
        return EFV_OUT_OF_MEMORY(context);
    const efv_recipe *old = &previous->model->recipe;
    training->vocabulary = previous->vocabulary ? previous->model : NULL;
    EFV_TRY(
        efv_recipe_from_json(context, index->asked, old->bands, old->network, &training->recipe));
    for (size_t i = 0; i < training->recipe.channel_count; i++)
        training->recipe.channels[i].chosen_components = false;
    if (training->vocabulary && (training->recipe.channel_count != old->channel_count ||
                                 efv_first_difference(&training->recipe, old, EFV_LEARNED)))
        return EFV_FAIL(context, EFV_ERROR_INPUT, "the index's recipe is not that of its model");
    return check_settings(context, settings, previous, training);
}
