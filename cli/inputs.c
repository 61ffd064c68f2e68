#include "inputs.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "text.h"

efv_status cli_load_model(cli_run *run, const char *path) {
    run->model_path = path;
    return path ? efv_model_load(run->context, path, &run->model) : EFV_OK;
}

efv_status cli_load_classifier(cli_run *run, const char *path) {
    EFV_TRY(cli_load_model(run, path));
    if (efv_model_class_count(run->model) == 0)
        return EFV_FAIL(run->context, EFV_ERROR_INPUT,
                        "%s is a vocabulary without a classifier; add one with 'efv train DATA "
                        "--vocabulary %s -o MODEL'",
                        path, path);
    return EFV_OK;
}

static efv_status take_inputs(cli_run *run) {
    const efv_input *inputs = efv_dataset_inputs(run->dataset);
    if (run->options[CLI_MASK] && access(run->options[CLI_MASK], R_OK) != 0)
        return EFV_FAIL_SYSTEM(run->context, "open the mask", run->options[CLI_MASK]);
    EFV_NEW_RAW(run->context, run->inputs, efv_dataset_count(run->dataset));
    run->input_count = efv_dataset_count(run->dataset);
    for (size_t i = 0; i < run->input_count; i++) {
        run->inputs[i] = inputs[i];
        if (run->options[CLI_MASK])
            run->inputs[i].mask_path = run->options[CLI_MASK];
    }
    return EFV_OK;
}

efv_status cli_open_data(cli_run *run, const char *path) {
    const efv_dataset_options options = {run->options[CLI_SPLIT], run->options[CLI_GROUPS],
                                         run->options[CLI_BOXES] != NULL};
    EFV_TRY(efv_dataset_open(run->context, path, &options, &run->dataset));
    run->labelled = true;
    return take_inputs(run);
}

/* A table is a manifest, rather than descriptors, if the word "path" stands near its start. */
static bool is_manifest(const char *path) {
    struct stat status;
    const bool table = (cli_ends_with(path, ".csv") || cli_ends_with(path, ".tsv")) &&
                       stat(path, &status) == 0 && S_ISREG(status.st_mode);
    FILE *file = table ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    char start[4096] = " ";
    size_t length = 1;
    for (int byte; length < sizeof start - 1 && (byte = fgetc(file)) != EOF;)
        if (byte) /* UTF-16 has a zero beside each letter */
            start[length++] = (char)byte;
    fclose(file);
    for (const char *word = start; (word = strcasestr(word + 1, "path"));)
        if (!isalpha((unsigned char)word[-1]) && !isalnum((unsigned char)word[4]) && word[4] != '_')
            return true;
    return false;
}

static bool all_in_subfolders(const efv_dataset *dataset, const char *folder) {
    const size_t length = strlen(folder);
    for (size_t i = 0; i < efv_dataset_count(dataset); i++) {
        const char *path = efv_dataset_inputs(dataset)[i].path;
        const char *below = path + strnlen(path, length);
        if (!strchr(below + strspn(below, "/"), '/'))
            return false;
    }
    return true;
}

/* A folder that only resembles a data set is still encoded, without labels. */
static efv_status label_by_subfolder(cli_run *run, const char *folder) {
    efv_dataset *labelled;
    const efv_status status = efv_dataset_open(run->context, folder, NULL, &labelled);
    if (status == EFV_OK) {
        efv_dataset_free(run->dataset);
        run->dataset = labelled;
        run->labelled = true;
    } else if (status == EFV_ERROR_INPUT) {
        efv_notice(run->context, "writing no labels: %s", efv_context_message(run->context));
        return EFV_OK;
    }
    return status;
}

efv_status cli_open_inputs(cli_run *run, bool want_labels) {
    efv_context *context = run->context;
    char **paths = run->operands + run->command->operands;
    const size_t count = run->operand_count - run->command->operands;
    const char *list = run->options[CLI_LIST];
    const bool lone = count == 1 && !list, voc = run->options[CLI_SPLIT] || run->options[CLI_BOXES];
    if (lone && (voc || is_manifest(paths[0])))
        return cli_open_data(run, paths[0]);
    if (voc)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "--split and --boxes need a VOC root as the only input");

    EFV_TRY(efv_dataset_new(context, &run->dataset));
    for (size_t i = 0; i < count; i++)
        EFV_TRY(efv_dataset_add_path(context, run->dataset, paths[i]));
    if (list)
        EFV_TRY(efv_dataset_add_list(context, run->dataset, list));
    if (efv_dataset_count(run->dataset) == 0)
        return EFV_FAIL(context, EFV_ERROR_INPUT, "%s: there are no images or descriptor files",
                        count ? paths[0] : list);
    if (lone && want_labels && all_in_subfolders(run->dataset, paths[0]))
        EFV_TRY(label_by_subfolder(run, paths[0]));
    return take_inputs(run);
}

efv_status cli_report_failures(cli_run *run, size_t failures) {
    if (failures == 0)
        return EFV_OK;
    if (run->input_count == 1) /* its own message has said it all */
        return EFV_FAIL(run->context, EFV_ERROR_INPUT, "%s", "");
    return EFV_FAIL(run->context, EFV_ERROR_INPUT, "%zu of %zu inputs failed", failures,
                    run->input_count);
}
