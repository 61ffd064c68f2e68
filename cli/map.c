/* efv map and efv explain */

#include "cli.h"

/* Loads the model and checks the output. Returns the index of --class, or EFV_BEST_CLASS. */
static size_t prepare(cli_run *run) {
    const char *output = run->options[CLI_OUTPUT], *name = run->options[CLI_CLASS];
    if (efv_is_descriptor_path(run->operands[1]))
        cli_fail(run, EFV_ERROR_USAGE, "%s holds descriptors; %s needs an image to draw on",
                 run->operands[1], run->command->name);
    cli_load_classifier(run, run->operands[0]);
    size_t index = EFV_BEST_CLASS;
    if (name)
        cli_check(run, efv_model_find_classes(run->context, run->model, &name, 1, &index));
    if (name && index == SIZE_MAX)
        cli_fail(run, EFV_ERROR_USAGE, "%s has no class '%s'; 'efv info %s' lists its classes",
                 run->model_path, name, run->model_path);
    cli_check_output(run, output);
    cli_check(run, efv_check_map_path(run->context, output));
    return index;
}

static void read_window(cli_run *run, efv_map_options *options) {
    const char *text = run->options[CLI_WINDOW];
    if (!text)
        return;
    if (strcmp(text, "whole") == 0) {
        options->window_width = EFV_WHOLE_IMAGE;
        return;
    }
    char *end;
    const long long width = strtoll(text, &end, 10);
    const bool has_height = *end == 'x';
    const long long height = has_height ? strtoll(end + 1, &end, 10) : width;
    if (*end || MIN(width, height) < 1 || MAX(width, height) > INT32_MAX)
        cli_fail(run, EFV_ERROR_USAGE,
                 "window: '%s' is not a width such as 256, a size such as 256x192, or whole", text);
    options->window_width = (size_t)width;
    options->window_height = has_height ? (size_t)height : 0;
}

/* Both forms of a table of numbers, whose first column may be a label. */
typedef struct table {
    bool json, labelled;
    const char *const *names; /* of the numbers */
    size_t count, rows;
} table;

static void start_table(const table *t) {
    fputs(t->json ? "[" : t->labelled ? "label," : "", stdout);
    for (size_t i = 0; !t->json && i < t->count; i++)
        printf("%s%c", t->names[i], i + 1 < t->count ? ',' : '\n');
}

static void print_row(table *t, const char *label, const double *numbers) {
    if (t->json)
        printf("%s\n {", t->rows++ ? "," : "");
    if (t->labelled && t->json) {
        fputs("\"label\": ", stdout);
        cli_put_json(stdout, label);
    } else if (t->labelled) {
        cli_put_csv(stdout, label ?: "", "'");
    }
    for (size_t i = 0; i < t->count; i++) {
        fputs(!i && !t->labelled ? "" : t->json ? ", " : ",", stdout);
        if (t->json)
            printf("\"%s\": ", t->names[i]);
        printf(numbers[i] == floor(numbers[i]) || numbers[i] > 1e6 ? "%.0f" : "%.6g", numbers[i]);
    }
    fputs(t->json ? "}" : "\n", stdout);
}

static void print_anomalies(table t, const efv_image_map *map) {
    t.names = (const char *const[]){"left", "top", "right", "bottom", "score", "pixels", "area"};
    t.count = 6 + !isnan(map->pixel_area);
    start_table(&t);
    for (size_t i = 0; i < map->anomaly_count; i++) {
        const efv_anomaly *a = &map->anomalies[i];
        print_row(&t, NULL,
                  (double[]){a->box.left, a->box.top, a->box.right, a->box.bottom, a->score,
                             a->area, a->area * map->pixel_area});
    }
}

/* What has no class comes last, and only if there is any. */
static void print_areas(table t, const efv_model *model, const efv_image_map *map) {
    t.labelled = true;
    t.names = (const char *const[]){"index", "pixels", "share", "area"};
    t.count = 3 + !isnan(map->pixel_area);
    start_table(&t);
    for (size_t k = 0; k < map->depth + (map->areas[map->depth] > 0); k++)
        print_row(&t, efv_model_class_name(model, k),
                  (double[]){(double)k, map->areas[k], map->areas[k] / fmax(map->data_area, 1),
                             map->areas[k] * map->pixel_area});
}

static void print_summary(const cli_run *run, const efv_image_map *map) {
    const table t = {.json = run->options[CLI_JSON]};
    if (map->kind == EFV_MAP_ANOMALY)
        print_anomalies(t, map);
    else
        print_areas(t, run->model, map);
    fputs(t.json ? "\n]\n" : "", stdout);
}

void cli_map(cli_run *run) {
    const efv_input input = {.path = run->operands[1], .mask_path = run->options[CLI_MASK]};
    const char *output = run->options[CLI_OUTPUT];
    efv_map_options options = {.stride = cli_read_count(run, CLI_STRIDE, 1, 0),
                               .exact = run->options[CLI_EXACT]};
    read_window(run, &options);
    const size_t class_index = prepare(run);
    const bool prints = !cli_is_stdout(output);
    efv_image_map *map;
    cli_check(run, efv_map_image(run->context, run->model, &input, &options, &map));
    cli_check(run, efv_save_map(run->context, run->model, &input, map, class_index, output));
    cli_clear_progress();
    if (prints)
        print_summary(run, map);
    efv_image_map_free(map);
}

static double scalar(const efv_result *explanation, const char *name) {
    return *(const double *)efv_result_array(explanation, name)->data;
}

static void print_sums(const cli_run *run, const char *name, const efv_result *explanation) {
    const efv_array *contributions = efv_result_array(explanation, "contributions");
    double sums[2] = {0};
    size_t counts[2] = {0};
    for (size_t i = 0; i < contributions->shape[0]; i++) {
        const double value = ((const double *)contributions->data)[i];
        sums[value < 0] += value;
        counts[value < 0]++;
    }

    const double cardinality = scalar(explanation, "cardinality"),
                 bias = scalar(explanation, "bias"), score = scalar(explanation, "score");
    if (run->options[CLI_JSON]) {
        json_t *json = json_pack("{ss sI sf sf sf sf sf}", "class", name, "patches",
                                 (json_int_t)contributions->shape[0], "for", sums[0], "against",
                                 sums[1], "cardinality", cardinality, "bias", bias, "score", score);
        json_dumpf(json, stdout, JSON_INDENT(1));
        putchar('\n');
        json_decref(json);
        return;
    }
    fputs("class        ", stdout);
    cli_put_text(stdout, name);
    printf("\nfor          %+.6f  %zu patches, orange\nagainst      %+.6f  %zu patches, blue\n"
           "cardinality  %+.6f\nbias         %+.6f\nscore        %+.6f\n",
           sums[0], counts[0], sums[1], counts[1], cardinality, bias, score);
}

void cli_explain(cli_run *run) {
    const efv_input input = {.path = run->operands[1], .mask_path = run->options[CLI_MASK]};
    const size_t class_index = prepare(run);
    const bool prints = !cli_is_stdout(run->options[CLI_OUTPUT]);
    efv_result *explanation;
    efv_image_map *map;
    cli_check(run,
              efv_map_evidence(run->context, run->model, &input, class_index, &explanation, &map));
    cli_check(run, efv_save_map(run->context, run->model, &input, map, EFV_BEST_CLASS,
                                run->options[CLI_OUTPUT]));
    cli_clear_progress();
    if (prints && explanation)
        print_sums(run, efv_model_class_name(run->model, map->class_index), explanation);
    else if (prints)
        print_summary(run, map);
    efv_result_free(explanation);
    efv_image_map_free(map);
}
