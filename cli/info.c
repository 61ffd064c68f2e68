/* efv info */
#include "cli.h"

/* NaN where the member is absent or null. */
static double number_in(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    return json_is_number(member) ? json_number_value(member) : NAN;
}

static bool is_default(const efv_option *setting, const json_t *value) {
    if (json_is_string(value))
        return strcmp(json_string_value(value), setting->default_value) == 0;
    if (json_is_boolean(value))
        return json_is_true(value) == (strcmp(setting->default_value, "true") == 0);
    return cli_number(setting->default_value) == json_number_value(value);
}

const json_t *cli_changed_setting(const json_t *settings, const efv_option *setting) {
    const json_t *value = json_object_get(settings, setting->name);
    return value && !is_default(setting, value) ? value : NULL;
}

void cli_put_setting(FILE *file, const json_t *value, void (*put)(FILE *, const char *)) {
    if (json_is_string(value))
        put(file, json_string_value(value));
    else
        json_dumpf(value, file, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
}

static void print_settings(const json_t *settings) {
    const efv_option *setting;
    for (size_t i = 0; (setting = efv_setting(i)); i++) {
        const json_t *value = cli_changed_setting(settings, setting);
        if (!value)
            continue;
        printf("  %-16s", setting->name);
        cli_put_setting(stdout, value, cli_put_text);
        putchar('\n');
    }
}

static void print_channel(size_t index, const json_t *channel, const json_t *settings) {
    printf("\nchannel %zu: descriptors of %.0f dimensions give %.0f entries\n", index,
           number_in(channel, "input_dimension"), number_in(channel, "dimension"));
    print_settings(settings);
    if (!isnan(number_in(channel, "log_likelihood")))
        printf("  log-likelihood  %g after %.0f iterations%s\n",
               number_in(channel, "log_likelihood"), number_in(channel, "iterations"),
               json_is_true(json_object_get(channel, "converged")) ? ", converged" : "");
}

static bool is_auto(const json_t *recipe, const char *setting) {
    const char *value = json_string_value(json_object_get(recipe, setting));
    return value && strcmp(value, "auto") == 0;
}

static void add_phrase(char *text, size_t size, const char *phrase) {
    const size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s", used ? ", " : "", phrase);
}

bool cli_describe_choice(const json_t *description, char *text, size_t size) {
    const json_t *chosen = json_object_get(description, "chosen");
    const json_t *recipe = json_object_get(description, "recipe");
    const json_t *factors = json_object_get(chosen, "channels");
    const char *loss = json_string_value(json_object_get(chosen, "loss"));
    const double oriented = number_in(chosen, "oriented");
    text[0] = '\0';
    if (loss && is_auto(recipe, "loss"))
        add_phrase(text, size, strcmp(loss, "hinge") == 0 ? "the squared hinge" : "least squares");
    if (oriented == 0 && json_is_true(json_object_get(chosen, "turns")))
        add_phrase(text, size, "to ignore quarter-turns");
    else if (oriented < 1 || oriented > 1)
        add_phrase(text, size,
                   oriented < 1 ? "less weight on orientation" : "more weight on orientation");
    for (size_t i = 0; i < json_array_size(factors); i++) {
        const double factor = json_number_value(json_array_get(factors, i));
        const json_t *channel = json_array_get(json_object_get(recipe, "channels"), i);
        const char *layer = json_string_value(json_object_get(channel, "layer"));
        const char *name = json_string_value(json_object_get(channel, "descriptor"));
        char phrase[128];
        snprintf(phrase, sizeof phrase, "%g times the weight of channel %zu (%.32s)", factor, i,
                 layer && *layer ? "network"
                 : name          ? name
                                 : "descriptors");
        if (factor != 1)
            add_phrase(text, size, phrase);
    }
    return text[0];
}

static void print_classes(const efv_model *model, const json_t *description) {
    const size_t count = efv_model_class_count(model);
    if (count == 0) {
        puts("classes    none: this is a vocabulary");
        return;
    }
    printf("classes    %zu%s: ", count, efv_model_is_multilabel(model) ? ", multi-label" : "");
    for (size_t i = 0; i < count; i++) {
        cli_put_text(stdout, efv_model_class_name(model, i));
        fputs(i + 1 < count ? ", " : "\n", stdout);
    }
    if (efv_model_is_anomaly(model))
        printf("threshold  a score of 1, for %g%% of false alarms\n",
               100 * number_in(json_object_get(description, "novelty"), "rate"));
    else
        printf("C          %g\n", number_in(description, "c"));
    if (json_object_get(description, "background"))
        puts("spots      classifies by what shows in a small part of the image");
    char choice[CLI_MESSAGE_SIZE / 2];
    if (cli_describe_choice(description, choice, sizeof choice))
        printf("chosen     %s\n", choice);
    if (json_is_true(json_object_get(json_object_get(description, "recipe"), "balance")))
        puts("balance    every class weighs the same");
    if (efv_model_reject_rate(model) > 0)
        printf("reject     about %g%% of ordinary inputs\n", 100 * efv_model_reject_rate(model));
    if (json_is_true(json_object_get(description, "lookup")))
        puts("lookup     classifies by look-up table");
}

static void print_model(const efv_model *model, const char *json) {
    json_t *description = json_loads(json, 0, NULL);
    printf("format     %g\ndimension  %zu\n", number_in(description, "format"),
           efv_model_dimension(model));
    print_classes(model, description);
    const efv_named_array *array;
    for (size_t i = 0; (array = efv_model_array(model, i)); i++)
        if (strcmp(array->name, "network") == 0)
            printf("network    %.1f MB\n", (double)array->array.shape[0] / 1e6);
    const json_t *recipe = json_object_get(description, "recipe");
    const json_t *channels = json_object_get(description, "channels");
    printf("seed       %.0f\n", number_in(recipe, "seed"));
    for (size_t i = 0; i < json_array_size(channels); i++)
        print_channel(i, json_array_get(channels, i),
                      json_array_get(json_object_get(recipe, "channels"), i));
    json_decref(description);
}

void cli_info(cli_run *run) {
    cli_load_model(run, run->operands[0]);
    char *json;
    cli_check(run, efv_model_describe(run->context, run->model, &json));
    if (run->options[CLI_JSON]) {
        puts(json);
    } else {
        print_model(run->model, json);
        cli_print_index_size(run);
    }
    efv_free(json);
}
