/* efv info */
#include <string.h>

#include "inputs.h"
#include "json.h"
#include "text.h"

static void print_value(const json_t *value) {
    if (json_is_string(value))
        cli_put_text(stdout, json_string_value(value));
    else
        json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
}

/* Prints an object's plain members, a line each. */
static void print_members(json_t *object, const json_t *except) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (strcmp(key, "channels") == 0 || json_object_get(except, key))
            continue;
        printf("  %-20s", key);
        print_value(value);
        putchar('\n');
    }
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
    json_t *recipe = json_object_get(description, "recipe"), *channel;
    size_t index;
    json_array_foreach(json_object_get(description, "channels"), index, channel) {
        printf("\nchannel %zu\n", index);
        print_members(json_array_get(json_object_get(recipe, "channels"), index), channel);
        print_members(channel, NULL);
    }
    puts("\nsettings");
    print_members(recipe, NULL);
    return EFV_OK;
}
