/* efv extract */
#include "cli.h"

/* Folders may hold descriptor files too, such as those of an earlier extraction. */
static void keep_images(cli_run *run) {
    efv_input *images = cli_allocate(run->input_count * sizeof *images);
    size_t kept = 0;
    for (size_t i = 0; i < run->input_count; i++)
        if (!efv_is_descriptor_path(run->inputs[i].path))
            images[kept++] = run->inputs[i];
    if (kept == 0)
        cli_fail(run, EFV_ERROR_INPUT, "%s holds descriptors already; extract needs images",
                 run->inputs[0].path);
    if (kept < run->input_count)
        cli_notice("passing over %zu descriptor files", run->input_count - kept);
    run->inputs = images;
    run->input_count = kept;
}

/* The length of the leading folders that all paths share, not going below a folder that was given:
 * its classes must stay sub-folders, however few they are. */
static size_t shared_folder_length(const cli_run *run) {
    const char *given = run->operand_count ? run->operands[0] : NULL;
    const bool inside = given && strncmp(run->inputs[0].path, given, strlen(given)) == 0;
    return cli_shared_folder(run, inside ? strlen(given) + 1 : SIZE_MAX);
}

/* The image keeps its ending, so that a.jpg and a.png do not meet; ".." becomes "__". */
static char *name_output(const char *folder, const char *image) {
    char *output = cli_allocate(strlen(folder) + strlen(image) + sizeof "/.npz");
    char *end = stpcpy(output, folder);
    for (size_t length; *image; image += length + (image[length] == '/')) {
        length = strcspn(image, "/");
        const bool dots = length <= 2 && strspn(image, ".") == length;
        if (!dots || length == 2)
            end += sprintf(end, "/%.*s", (int)length, dots ? "__" : image);
    }
    stpcpy(end, ".npz");
    return output;
}

static char **name_outputs(cli_run *run) {
    const size_t shared = shared_folder_length(run);
    char **outputs = cli_allocate(run->input_count * sizeof *outputs);
    json_t *images = json_object(); /* by the name of their output */
    for (size_t i = 0; i < run->input_count; i++) {
        const char *image = run->inputs[i].path;
        outputs[i] = name_output(run->options[CLI_OUTPUT], image + shared);
        const char *rival = json_string_value(json_object_get(images, outputs[i]));
        if (rival && strcmp(rival, image) != 0)
            cli_fail(run, EFV_ERROR_USAGE, "%s and %s would both be written to %s; give full paths",
                     rival, image, outputs[i]);
        json_object_set_new_nocheck(images, outputs[i], json_string_nocheck(image));
    }
    json_decref(images);
    return outputs;
}

void cli_extract(cli_run *run) {
    const size_t channel = cli_read_count(run, CLI_CHANNEL, 0, EFV_DEFAULT_CHANNEL);
    cli_load_model(run, run->options[CLI_VOCABULARY]);
    if (run->model && run->settings_given)
        cli_fail(run, EFV_ERROR_USAGE, "extract takes settings or --vocabulary, but not both");
    cli_open_inputs(run, false);
    keep_images(run);
    char **outputs = name_outputs(run);
    cli_protect_inputs(run, (const char **)outputs, run->input_count);
    cli_check(run,
              efv_extract_files(run->context, run->settings, run->model, channel, run->inputs,
                                (const char **)outputs, run->input_count, cli_count_failure, run));
    for (size_t i = 0; i < run->input_count; i++)
        free(outputs[i]);
    free(outputs);
}
