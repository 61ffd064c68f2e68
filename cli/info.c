/* efv info */
#include <string.h>

#include "base/number.h"
#include "inputs.h"
#include "json.h"
#include "text.h"

static bool is_default(const efv_option *setting, const json_t *value) {
    if (json_is_string(value))
        return strcmp(json_string_value(value), setting->default_value) == 0;
    if (json_is_boolean(value))
        return json_is_true(value) == (strcmp(setting->default_value, "true") == 0);
    double preset;
    return efv_parse_number(setting->default_value, &preset) && preset == json_number_value(value);
}

/* Those that differ from their defaults. */
static void print_settings(const json_t *settings) {
    const efv_option *setting;
    for (size_t i = 0; (setting = efv_setting(i)); i++) {
        const json_t *value = json_object_get(settings, setting->name);
        if (!value || is_default(setting, value))
            continue;
        printf("  %-16s", setting->name);
        if (json_is_string(value))
            cli_put_text(stdout, json_string_value(value));
        else
            json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
        putchar('\n');
    }
}

static void print_channel(size_t index, const json_t *channel, const json_t *settings) {
    printf("\nchannel %zu: descriptors of %.0f dimensions give %.0f entries\n", index,
           cli_number(channel, "input_dimension"), cli_number(channel, "dimension"));
    print_settings(settings);
    if (!isnan(cli_number(channel, "log_likelihood")))
        printf("  log-likelihood  %g after %.0f iterations%s\n",
               cli_number(channel, "log_likelihood"), cli_number(channel, "iterations"),
               json_is_true(json_object_get(channel, "converged")) ? ", converged" : "");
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
    printf("C          %g\n", cli_number(description, "c"));
    if (json_is_true(json_object_get(description, "lookup")))
        puts("lookup     classifies by look-up table");
}

efv_status cli_info(cli_run *run) {
    EFV_TRY(cli_load_model(run, run->operands[0]));
    EFV_FREED char *text = NULL;
    EFV_TRY(efv_model_describe(run->context, run->model, &text));
    EFV_JSON description = NULL;
    EFV_TRY(cli_parse_json(run->context, text, &description));
    if (run->options[CLI_JSON])
        return cli_print_json(run->context, description);

    printf("format     %g\ndimension  %zu\n", cli_number(description, "format"),
           efv_model_dimension(run->model));
    print_classes(run->model, description);
    const json_t *recipe = json_object_get(description, "recipe");
    const json_t *channels = json_object_get(description, "channels");
    printf("seed       %.0f\n", cli_number(recipe, "seed"));
    for (size_t i = 0; i < json_array_size(channels); i++)
        print_channel(i, json_array_get(channels, i),
                      json_array_get(json_object_get(recipe, "channels"), i));
    return EFV_OK;
}
