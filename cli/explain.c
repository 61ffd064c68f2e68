/* efv explain */
#include <string.h>

#include "console.h"
#include "inputs.h"
#include "io/array/descriptor_file.h"
#include "io/file/output.h"
#include "io/image/image.h"
#include "json.h"
#include "outputs.h"
#include "overlay.h"
#include "text.h"

enum { SMALLEST_SIDE = 128, LARGEST_SIDE = 2048 };

static efv_status find_class(const cli_run *run, size_t *index) {
    const char *name = run->options[CLI_CLASS];
    *index = EFV_BEST_CLASS;
    if (!name)
        return EFV_OK;
    for (*index = 0; *index < efv_model_class_count(run->model); ++*index)
        if (strcmp(name, efv_model_class_name(run->model, *index)) == 0)
            return EFV_OK;
    return EFV_FAIL(run->context, EFV_ERROR_USAGE,
                    "%s has no class '%s'; 'efv info %s' lists its classes", run->model_path, name,
                    run->model_path);
}

static efv_status write_picture(const cli_run *run, const efv_result *explanation) {
    efv_context *context = run->context;
    EFV_SCOPE(context);
    cli_picture picture;
    EFV_TRY(cli_read_picture(context, run->operands[1], SMALLEST_SIDE, LARGEST_SIDE, &picture));
    EFV_TRY(cli_paint_overlay(context, explanation, &picture));
    const efv_array pixels = cli_picture_array(&picture);
    const char *path = run->options[CLI_OUTPUT];
    const bool jpeg = cli_ends_with(path, ".jpg") || cli_ends_with(path, ".jpeg");
    EFV_FREED void *bytes = NULL;
    size_t size;
    EFV_TRY((jpeg ? efv_encode_jpeg : efv_encode_png)(context, &pixels, &bytes, &size));
    return efv_write_file(context, path, bytes, size);
}

static double scalar(const efv_result *explanation, const char *name) {
    return *(const double *)efv_result_array(explanation, name)->data;
}

static efv_status print_sums(const cli_run *run, const efv_result *explanation) {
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
        EFV_JSON json =
            json_pack("{ss sI sf sf sf sf sf}", "class", name, "patches",
                      (json_int_t)contributions->shape[0], "for", sums[0], "against", sums[1],
                      "cardinality", cardinality, "bias", bias, "score", score);
        return cli_print_json(run->context, json);
    }
    fputs("class        ", stdout);
    cli_put_text(stdout, name);
    printf("\nfor          %+.6f  %zu patches, orange\nagainst      %+.6f  %zu patches, blue\n"
           "cardinality  %+.6f\nbias         %+.6f\nscore        %+.6f\n",
           sums[0], counts[0], sums[1], counts[1], cardinality, bias, score);
    return EFV_OK;
}

efv_status cli_explain(cli_run *run) {
    const efv_input input = {.path = run->operands[1], .mask_path = run->options[CLI_MASK]};
    const char *output = run->options[CLI_OUTPUT];
    if (efv_is_descriptor_path(input.path))
        return EFV_FAIL(run->context, EFV_ERROR_USAGE,
                        "%s holds descriptors; explain needs an image to draw on", input.path);
    EFV_TRY(cli_load_classifier(run, run->operands[0]));
    size_t class_index;
    EFV_TRY(find_class(run, &class_index));
    EFV_TRY(cli_check_output(run, output));
    const bool prints = !cli_is_stdout(output);
    efv_result *explanation;
    EFV_TRY(efv_explain(run->context, run->model, &input, class_index, &explanation));
    efv_status status = write_picture(run, explanation);
    cli_clear_progress();
    if (status == EFV_OK && prints)
        status = print_sums(run, explanation);
    efv_result_free(explanation);
    return status;
}
