#include "pipeline/recipe.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"

enum {
    WHOLE_RECIPE = 1, /* not kept per channel */
    FOR_IMAGES = 2,
    LEARNED = 4, /* a vocabulary cannot be reused under another value */
    FREE_TEXT = 8
};

typedef struct setting {
    efv_option option;
    size_t offset;
    unsigned traits;
    double least, most;
    const char *(*choice)(size_t index); /* NULL where the option's argument lists them */
} setting;

static const char *descriptor_name(size_t index) {
    return efv_descriptor(index) ? efv_descriptor(index)->name : NULL;
}

#define FIELD(name) offsetof(efv_channel_recipe, name)
#define FLAG(name, value, help)                                                                    \
    { name, EFV_OPTION_FLAG, "", value, help }
#define INTEGER(name, value, help)                                                                 \
    { name, EFV_OPTION_INTEGER, "N", value, help }
#define REAL(name, value, help)                                                                    \
    { name, EFV_OPTION_REAL, "X", value, help }
#define TEXT(name, argument, value, help)                                                          \
    { name, EFV_OPTION_TEXT, argument, value, help }

// clang-format off
static const setting table[] = {
    {TEXT("descriptor", "NAME", "auto", "use one channel of sift, sift-bin, brief, lbp, covariance, "
          "colour-histogram, lhs, contrast or colour"),
     FIELD(sampling.descriptor), FOR_IMAGES | LEARNED, 0, 0, descriptor_name},
    {TEXT("family", "NAME", "auto", "gaussian, bernoulli, exponential, poisson, dirichlet or "
          "wishart; auto suits the descriptor"),
     FIELD(mixture.family), LEARNED, 0, 0, efv_family_name},
    {INTEGER("components", "auto", "K, the mixture's size; auto is up to 256, as the data allows"),
     FIELD(mixture.components), LEARNED, 1, EFV_MAX_COMPONENTS, NULL},
    {INTEGER("pca", "auto", "dimensions to keep, 0 for no PCA; auto is 64 for SIFT and none for "
             "your own descriptors"),
     FIELD(pca), LEARNED, 0, EFV_MAX_PCA_DIMENSION, NULL},
    {TEXT("encoder", "fisher|vlad|bow|histogram", "fisher", "how a set becomes a vector"),
     FIELD(encoding.encoder), LEARNED, 0, 0, NULL},
    {TEXT("normalizer", "block|diagonal", "block", "form of the Fisher information"),
     FIELD(encoding.normalizer), 0, 0, 0, NULL},
    {TEXT("layout", "efv|vlfeat|skimage", "efv", "order and scale of a Gaussian Fisher vector"),
     FIELD(encoding.layout), 0, 0, 0, NULL},
    {REAL("power", "0.5", "exponent of the signed power step; 1 leaves it out"),
     FIELD(encoding.power), 0, 0.01, 1, NULL},
    {FLAG("intra", "false", "give each component's block unit length"),
     FIELD(encoding.intra), 0, 0, 0, NULL},
    {FLAG("l2", "true", "give the vector unit length"), FIELD(encoding.l2), 0, 0, 0, NULL},
    {FLAG("cardinality", "true", "add the term for the number of descriptors"),
     FIELD(encoding.cardinality), 0, 0, 0, NULL},
    {TEXT("pooling", "GRIDS", "1x1", "rows x columns of regions encoded apart, as in 1x1,3x1"),
     FIELD(pooling), FOR_IMAGES | FREE_TEXT, 0, 0, NULL},
    {REAL("weight", "1", "a channel's share of the dot product, against the others'"),
     FIELD(weight), 0, 1e-6, 1e6, NULL},
    {INTEGER("min-pixels", "100000", "enlarge smaller images to this area"),
     FIELD(sampling.min_pixels), FOR_IMAGES, 0, EFV_MAX_WORKING_PIXELS, NULL},
    {INTEGER("max-pixels", "250000", "reduce larger images to this area"),
     FIELD(sampling.max_pixels), FOR_IMAGES, 1, EFV_MAX_WORKING_PIXELS, NULL},
    {REAL("max-zoom", "4", "enlarge by at most this factor"),
     FIELD(sampling.max_zoom), FOR_IMAGES, 1, 64, NULL},
    {INTEGER("levels", "5", "levels of the pyramid"), FIELD(sampling.levels), FOR_IMAGES, 1, 16, NULL},
    {REAL("level-factor", "0.7071067811865476", "each level's side over the last one's"),
     FIELD(sampling.level_factor), FOR_IMAGES, 0.25, 0.95, NULL},
    {REAL("level-blur", "0", "make levels by a Gaussian of this deviation, 0.5 or more; 0 for a cubic"),
     FIELD(sampling.level_blur), FOR_IMAGES, 0, 8, NULL},
    {INTEGER("patch", "auto", "side of a patch in pixels; auto is 24 for most descriptors"),
     FIELD(sampling.patch), FOR_IMAGES | LEARNED, 1, 256, NULL},
    {INTEGER("step", "auto", "pixels between patches; auto is 6 for most descriptors"),
     FIELD(sampling.step), FOR_IMAGES, 1, 256, NULL},
    {FLAG("root", "false", "use RootSIFT"), FIELD(sampling.root), FOR_IMAGES | LEARNED, 0, 0, NULL},
    {FLAG("position", "false", "append each patch's position to its descriptor"),
     FIELD(sampling.position), FOR_IMAGES | LEARNED, 0, 0, NULL},
    {FLAG("mirror", "false", "describe the mirror image too"),
     FIELD(sampling.mirror), FOR_IMAGES, 0, 0, NULL},
    {FLAG("packed-bits", "false", "each byte of your descriptors holds 8 bits, highest first"),
     FIELD(packed_bits), 0, 0, 0, NULL},
    {INTEGER("samples", "1000000", "descriptors drawn to fit the mixture; 0 for all of them"),
     FIELD(samples), 0, 0, 1e15, NULL},
    {INTEGER("iterations", "auto", "most EM iterations; auto is 10 for images and otherwise 100"),
     FIELD(iterations), 0, 0, 1e6, NULL},
    {REAL("tolerance", "0.001", "stop EM when a descriptor's log-likelihood gains less"),
     FIELD(tolerance), 0, 0, 1e6, NULL},
    {REAL("floor", "auto", "least variance or mean over the data's, or least probability"),
     FIELD(mixture.floor), LEARNED, 1e-15, 0.49, NULL},
    {REAL("smoothing", "auto", "uniform share mixed into histograms, or relative ridge of matrices"),
     FIELD(mixture.smoothing), LEARNED, 0, 0.99, NULL},
    {REAL("concentration", "auto", "cap on the sum of a Dirichlet component's parameters"),
     FIELD(mixture.concentration), LEARNED, 1, 1e12, NULL},
    {REAL("degrees", "auto", "the Wishart family's degrees of freedom, n"),
     FIELD(mixture.degrees), LEARNED, 1e-3, 1e9, NULL},
    {REAL("c", "auto", "the SVM's cost; auto chooses it by cross-validation"),
     offsetof(efv_recipe, c), WHOLE_RECIPE, 1e-12, 1e12, NULL},
    {TEXT("loss", "hinge|squared", "hinge", "the SVM's loss: the squared hinge, or least squares"),
     offsetof(efv_recipe, loss), WHOLE_RECIPE, 0, 0, NULL},
    {INTEGER("seed", "0", "seed of every random choice"),
     offsetof(efv_recipe, seed), WHOLE_RECIPE, 0, 0x1p53, NULL},
};
// clang-format on

const efv_option *efv_setting(size_t index) {
    static const efv_option recipe =
        TEXT("recipe", "NAME|FILE.json", "default",
             "a preset such as texture, objects or paper-sift, or a recipe file; the settings "
             "below change each of its channels");
    if (index == 0)
        return &recipe;
    return index <= EFV_COUNT(table) ? &table[index - 1].option : NULL;
}

static efv_status find(efv_context *context, const char *name, const setting **found) {
    for (*found = table; *found < table + EFV_COUNT(table); ++*found)
        if (strcmp((*found)->option.name, name) == 0)
            return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_USAGE, "there is no setting '%s'", name);
}

/* The name of a choice, which has length 0 past the last one. */
static const char *choice_name(const setting *s, size_t index, size_t *length) {
    const char *name = s->choice ? s->choice(index) : s->option.argument;
    for (; !s->choice && name && index > 0; index--)
        name = strchr(name, '|') ? strchr(name, '|') + 1 : NULL;
    *length = name ? strcspn(name, "|") : 0;
    return name;
}

static efv_status store_choice(efv_context *context, const setting *s, const char *text,
                               size_t *field) {
    char known[256] = "";
    for (size_t index = 0, length;; index++) {
        const char *name = choice_name(s, index, &length);
        if (!name)
            return EFV_FAIL(context, EFV_ERROR_USAGE, "'%s' is not one of %s", text, known);
        if (strlen(text) == length && strncmp(text, name, length) == 0) {
            *field = index;
            return EFV_OK;
        }
        const size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%.*s", index ? ", " : "", (int)length, name);
    }
}

static efv_status store_number(efv_context *context, const setting *s, const json_t *value,
                               void *field) {
    const bool whole = s->option.type == EFV_OPTION_INTEGER;
    const double number = json_is_number(value) ? json_number_value(value) : NAN;
    if (!(number >= s->least && number <= s->most) || (whole && number != floor(number))) {
        char given[64];
        if (json_is_string(value))
            snprintf(given, sizeof given, "'%.40s'", json_string_value(value));
        else
            snprintf(given, sizeof given, isnan(number) ? "the value" : "%.15g", number);
        return EFV_FAIL(context, EFV_ERROR_USAGE, "%s is not a %s from %.15g to %.15g", given,
                        whole ? "whole number" : "number", s->least, s->most);
    }
    if (whole)
        *(size_t *)field = (size_t)number;
    else
        *(double *)field = number;
    return EFV_OK;
}

static efv_status store(efv_context *context, const setting *s, const json_t *value, void *field) {
    const char *text = json_string_value(value);
    if (text && strcmp(text, "auto") == 0 && strcmp(s->option.default_value, "auto") == 0) {
        if (s->option.type == EFV_OPTION_REAL)
            *(double *)field = NAN;
        else
            *(size_t *)field = EFV_AUTO;
        return EFV_OK;
    }
    if (s->option.type == EFV_OPTION_FLAG) {
        if (!json_is_boolean(value))
            return EFV_FAIL(context, EFV_ERROR_USAGE, "the value must be true or false");
        *(bool *)field = json_is_true(value);
        return EFV_OK;
    }
    if (s->option.type != EFV_OPTION_TEXT)
        return store_number(context, s, value, field);
    if (!text || strlen(text) >= EFV_POOLING_TEXT)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the value must be a short text");
    if (!(s->traits & FREE_TEXT))
        return store_choice(context, s, text, field);
    memset(field, 0, EFV_POOLING_TEXT);
    memcpy(field, text, strlen(text) + 1);
    return EFV_OK;
}

static size_t field_offset(const setting *s, size_t channel) {
    if (s->traits & WHOLE_RECIPE)
        return s->offset;
    return offsetof(efv_recipe, channels) + channel * sizeof(efv_channel_recipe) + s->offset;
}

static json_t *load(const setting *s, const efv_recipe *recipe, size_t channel) {
    const void *field = (const char *)recipe + field_offset(s, channel);
    if (s->option.type == EFV_OPTION_FLAG)
        return json_boolean(*(const bool *)field);
    if (s->traits & FREE_TEXT)
        return json_string(field);
    if (s->option.type == EFV_OPTION_REAL)
        return isnan(*(const double *)field) ? json_string("auto")
                                             : json_real(*(const double *)field);
    size_t value = *(const size_t *)field, length;
    if (value == EFV_AUTO)
        return json_string("auto");
    if (s->option.type == EFV_OPTION_INTEGER)
        return json_integer((json_int_t)value);
    const char *name = choice_name(s, value, &length);
    return json_stringn(name, length);
}

static bool differs(const setting *s, const efv_recipe *a, const efv_recipe *b, size_t channel) {
    const size_t offset = field_offset(s, channel);
    const size_t size = s->traits & FREE_TEXT               ? EFV_POOLING_TEXT
                        : s->option.type == EFV_OPTION_FLAG ? sizeof(bool)
                        : s->option.type == EFV_OPTION_REAL ? sizeof(double)
                                                            : sizeof(size_t);
    return memcmp((const char *)a + offset, (const char *)b + offset, size) != 0;
}

efv_status efv_setting_from_text(efv_context *context, const char *name, const char *text,
                                 json_t **value) {
    const setting *s;
    EFV_TRY(find(context, name, &s));
    double number;
    EFV_JSON parsed = NULL;
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
        parsed = json_boolean(text[0] == 't');
    else if (s->option.type != EFV_OPTION_TEXT && efv_parse_number(text, &number) &&
             isfinite(number))
        parsed = json_real(number);
    else
        parsed = json_string_nocheck(text);
    if (!parsed)
        return EFV_OUT_OF_MEMORY(context);
    efv_channel_recipe room_for_any_field;
    EFV_TRY_IN(context, store(context, s, parsed, &room_for_any_field), "%s", name);
    *value = EFV_TAKE(parsed);
    return EFV_OK;
}

efv_status efv_recipe_init(efv_context *context, size_t channel_count, efv_recipe *recipe) {
    if (channel_count < 1 || channel_count > EFV_MAX_CHANNELS)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "\"channels\" must list 1 to %d channels",
                        EFV_MAX_CHANNELS);
    memset(recipe, 0, sizeof *recipe);
    for (const setting *s = table; s < table + EFV_COUNT(table); s++) {
        EFV_JSON value = NULL;
        EFV_TRY(efv_setting_from_text(context, s->option.name, s->option.default_value, &value));
        EFV_TRY(store(context, s, value, (char *)recipe + field_offset(s, 0)));
    }
    for (recipe->channel_count = 1; recipe->channel_count < channel_count; recipe->channel_count++)
        recipe->channels[recipe->channel_count] = recipe->channels[0];
    return EFV_OK;
}

static efv_status apply_to_channel(efv_context *context, const json_t *settings, bool top_level,
                                   efv_recipe *recipe, size_t channel) {
    if (!json_is_object(settings))
        return EFV_FAIL(context, EFV_ERROR_USAGE, "expected an object of settings");
    const char *name;
    const json_t *value;
    json_object_foreach((json_t *)settings, name, value) {
        if (strcmp(name, "about") == 0 || (top_level && strcmp(name, "channels") == 0))
            continue;
        const setting *s;
        EFV_TRY(find(context, name, &s));
        if (!top_level && s->traits & WHOLE_RECIPE)
            return EFV_FAIL(context, EFV_ERROR_USAGE, "'%s' belongs outside the channels", name);
        EFV_TRY_IN(context, store(context, s, value, (char *)recipe + field_offset(s, channel)),
                   "%s", name);
        if (strcmp(name, "components") == 0)
            recipe->channels[channel].chosen_components = json_is_number(value);
    }
    return EFV_OK;
}

efv_status efv_recipe_apply(efv_context *context, const json_t *settings, efv_recipe *recipe) {
    const json_t *channels = json_object_get(settings, "channels");
    if (channels && json_array_size(channels) != recipe->channel_count)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "the recipe has %zu channels, not %zu",
                        json_array_size(channels), recipe->channel_count);
    for (size_t i = 0; i < recipe->channel_count; i++) {
        EFV_TRY(apply_to_channel(context, settings, true, recipe, i));
        if (channels)
            EFV_TRY_IN(context,
                       apply_to_channel(context, json_array_get(channels, i), false, recipe, i),
                       "channel %zu", i);
    }
    return EFV_OK;
}

static json_t *settings_to_json(const efv_recipe *recipe, unsigned whole, size_t channel) {
    EFV_JSON object = json_object();
    for (const setting *s = table; s < table + EFV_COUNT(table); s++)
        if ((s->traits & WHOLE_RECIPE) == whole && (recipe->images || !(s->traits & FOR_IMAGES)) &&
            json_object_set_new(object, s->option.name, load(s, recipe, channel)) != 0)
            return NULL;
    return EFV_TAKE(object);
}

json_t *efv_recipe_to_json(const efv_recipe *recipe) {
    EFV_JSON object = settings_to_json(recipe, WHOLE_RECIPE, 0);
    EFV_JSON channels = json_array();
    for (size_t i = 0; i < recipe->channel_count; i++)
        if (json_array_append_new(channels, settings_to_json(recipe, 0, i)) != 0)
            return NULL;
    return json_object_set(object, "channels", channels) == 0 ? EFV_TAKE(object) : NULL;
}

static const char *first_difference(const efv_recipe *a, const efv_recipe *b, unsigned trait) {
    for (const setting *s = table; s < table + EFV_COUNT(table); s++)
        for (size_t i = 0; i < a->channel_count; i++)
            if (s->traits & trait && differs(s, a, b, i))
                return s->option.name;
    return NULL;
}

efv_status efv_recipe_check_vocabulary(efv_context *context, const efv_recipe *recipe,
                                       const efv_recipe *learned) {
    const char *name = first_difference(recipe, learned, LEARNED);
    if (!name)
        return EFV_OK;
    return EFV_FAIL(context, EFV_ERROR_USAGE,
                    "the vocabulary was learned with another '%s'; leave that setting out, or fit "
                    "a new vocabulary",
                    name);
}

const char *efv_recipe_image_setting(const efv_recipe *recipe, const efv_recipe *defaults) {
    return first_difference(recipe, defaults, FOR_IMAGES);
}
