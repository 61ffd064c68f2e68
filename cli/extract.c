/* efv extract */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "console.h"
#include "inputs.h"
#include "io/array/descriptor_file.h"
#include "options.h"
#include "outputs.h"

typedef struct extraction {
    const cli_run *run;
    size_t channel;
    char **outputs;
    size_t failures;
} extraction;

/* Folders may hold descriptor files too, such as those of an earlier extraction. */
static efv_status keep_images(cli_run *run) {
    size_t kept = 0;
    for (size_t i = 0; i < run->input_count; i++)
        if (!efv_is_descriptor_path(run->inputs[i].path))
            run->inputs[kept++] = run->inputs[i];
    if (kept == 0)
        return EFV_FAIL(run->context, EFV_ERROR_INPUT,
                        "%s holds descriptors already; extract needs images", run->inputs[0].path);
    if (kept < run->input_count)
        efv_notice(run->context, "passing over %zu descriptor files", run->input_count - kept);
    run->input_count = kept;
    return EFV_OK;
}

/* The length of the leading folders that all paths share, not going below a folder that was given:
 * its classes must stay sub-folders, however few they are. */
static size_t shared_folder_length(const cli_run *run) {
    const char *first = run->inputs[0].path;
    size_t length = strlen(first);
    if (run->operand_count && strncmp(first, run->operands[0], strlen(run->operands[0])) == 0)
        length = EFV_MIN(length, strlen(run->operands[0]) + 1);
    for (size_t i = 1; i < run->input_count; i++) {
        size_t same = 0;
        while (same < length && first[same] == run->inputs[i].path[same])
            same++;
        length = same;
    }
    while (length > 0 && first[length - 1] != '/')
        length--;
    return length;
}

/* The image keeps its ending, so that a.jpg and a.png do not meet; ".." becomes "__". */
static efv_status name_output(efv_context *context, const char *folder, const char *image,
                              char **output) {
    EFV_NEW(context, *output, strlen(folder) + strlen(image) + sizeof "/.npz");
    char *end = stpcpy(*output, folder);
    for (size_t length; *image; image += length + (image[length] == '/')) {
        length = strcspn(image, "/");
        const bool dots = length <= 2 && strspn(image, ".") == length;
        if (!dots || length == 2)
            end += sprintf(end, "/%.*s", (int)length, dots ? "__" : image);
    }
    stpcpy(end, ".npz");
    return EFV_OK;
}

typedef struct pairing {
    const char *output, *image;
} pairing;

static int by_output(const void *left, const void *right) {
    return strcmp(((const pairing *)left)->output, ((const pairing *)right)->output);
}

static efv_status refuse_collisions(efv_context *context, const extraction *job) {
    const size_t count = job->run->input_count;
    EFV_SCOPE(context);
    pairing *pairs;
    EFV_SCRATCH(context, pairs, count);
    for (size_t i = 0; i < count; i++)
        pairs[i] = (pairing){job->outputs[i], job->run->inputs[i].path};
    qsort(pairs, count, sizeof *pairs, by_output);
    for (size_t i = 1; i < count; i++)
        if (by_output(&pairs[i - 1], &pairs[i]) == 0 &&
            strcmp(pairs[i - 1].image, pairs[i].image) != 0)
            return EFV_FAIL(context, EFV_ERROR_USAGE,
                            "%s and %s would both be written to %s; give full paths",
                            pairs[i - 1].image, pairs[i].image, pairs[i].output);
    return EFV_OK;
}

static efv_status make_folders_above(efv_context *context, const char *path) {
    EFV_FREED char *folder = NULL;
    EFV_ASSIGN(folder, efv_copy_text(context, path));
    for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return EFV_FAIL_SYSTEM(context, "create the folder", folder);
    }
    return EFV_OK;
}

static bool count_failure(void *user, size_t index, const float *no_values, const char *failure) {
    (void)index, (void)no_values;
    cli_print_message(failure);
    ((extraction *)user)->failures++;
    return true;
}

static efv_status extract_all(cli_run *run, extraction *job) {
    efv_context *context = run->context;
    const size_t count = run->input_count, shared = shared_folder_length(run);
    for (size_t i = 0; i < count; i++)
        EFV_TRY(name_output(context, run->options[CLI_OUTPUT], run->inputs[i].path + shared,
                            &job->outputs[i]));
    EFV_TRY(refuse_collisions(context, job));
    EFV_TRY(cli_protect_inputs(run, (const char *const *)job->outputs, count));
    if (run->model && run->settings_given)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "extract takes settings or --vocabulary, but not both");
    for (size_t i = 0; i < count; i++)
        EFV_TRY(make_folders_above(context, job->outputs[i]));
    EFV_TRY(cli_check_output(run, job->outputs[0]));
    EFV_TRY(efv_extract_files(context, run->settings, run->model, job->channel, run->inputs,
                              (const char *const *)job->outputs, count, count_failure, job));
    return cli_report_failures(run, job->failures);
}

efv_status cli_extract(cli_run *run) {
    EFV_SCOPE(run->context);
    extraction job = {.run = run};
    EFV_TRY(cli_read_count(run, CLI_CHANNEL, 0, &job.channel));
    EFV_TRY(cli_load_model(run, run->options[CLI_VOCABULARY]));
    EFV_TRY(cli_open_inputs(run, false));
    EFV_TRY(keep_images(run));
    EFV_SCRATCH_ZEROED(run->context, job.outputs, run->input_count);
    const efv_status status = extract_all(run, &job);
    for (size_t i = 0; i < run->input_count; i++)
        free(job.outputs[i]);
    return status;
}
