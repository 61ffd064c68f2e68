/* efv explain */
#include "cli.h"

enum { SMALLEST_SIDE = 128, LARGEST_SIDE = 2048 };

static size_t find_class(cli_run *run, const char *name) {
    size_t index;
    cli_check(run, efv_model_find_classes(run->context, run->model, &name, 1, &index));
    if (index != SIZE_MAX)
        return index;
    cli_fail(run, EFV_ERROR_USAGE, "%s has no class '%s'; 'efv info %s' lists its classes",
             run->model_path, name, run->model_path);
}

static void write_picture(cli_run *run, const efv_result *explanation, const char *path) {
    const bool jpeg = cli_ends_with(path, ".jpg") || cli_ends_with(path, ".jpeg");
    const efv_drawing drawing = {SMALLEST_SIDE, LARGEST_SIDE, jpeg, explanation};
    void *bytes;
    size_t size;
    cli_check(run, efv_draw(run->context, run->operands[1], &drawing, &bytes, &size));
    cli_check(run, efv_write_file(run->context, path, bytes, size));
    efv_free(bytes);
}

static double scalar(const efv_result *explanation, const char *name) {
    return *(const double *)efv_result_array(explanation, name)->data;
}

static void print_sums(const cli_run *run, const efv_result *explanation) {
    const efv_array *contributions = efv_result_array(explanation, "contributions");
    double sums[2] = {0};
    size_t counts[2] = {0};
    for (size_t i = 0; i < contributions->shape[0]; i++) {
        const double value = ((const double *)contributions->data)[i];
        sums[value < 0] += value;
        counts[value < 0]++;
    }
    const int64_t index = *(const int64_t *)efv_result_array(explanation, "class")->data;
    const char *name = efv_model_class_name(run->model, (size_t)index);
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
    const char *output = run->options[CLI_OUTPUT], *name = run->options[CLI_CLASS];
    if (efv_is_descriptor_path(input.path))
        cli_fail(run, EFV_ERROR_USAGE, "%s holds descriptors; explain needs an image to draw on",
                 input.path);
    cli_load_classifier(run, run->operands[0]);
    const size_t class_index = name ? find_class(run, name) : EFV_BEST_CLASS;
    cli_check_output(run, output);
    const bool prints = !cli_is_stdout(output);
    efv_result *explanation;
    cli_check(run, efv_explain(run->context, run->model, &input, class_index, &explanation));
    write_picture(run, explanation, output);
    cli_clear_progress();
    if (prints)
        print_sums(run, explanation);
    efv_result_free(explanation);
}
