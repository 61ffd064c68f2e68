#include "inputs.h"

#include <string.h>
#include <unistd.h>

#include "io/dataset/manifest.h"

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
    if (run->options[CLI_MASK] && access(run->options[CLI_MASK], R_OK) != 0)
        return EFV_FAIL_SYSTEM(run->context, "open the mask", run->options[CLI_MASK]);
    run->inputs = efv_dataset_edit_inputs(run->dataset);
    run->input_count = efv_dataset_count(run->dataset);
    for (size_t i = 0; run->options[CLI_MASK] && i < run->input_count; i++)
        run->inputs[i].mask_path = run->options[CLI_MASK];
    return EFV_OK;
}

efv_status cli_open_data(cli_run *run, const char *path) {
    const efv_dataset_options options = {run->options[CLI_SPLIT], run->options[CLI_GROUPS],
                                         run->options[CLI_BOXES] != NULL};
    EFV_TRY(efv_dataset_open(run->context, path, &options, &run->dataset));
    run->labelled = true;
    return take_inputs(run);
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
    const char *split = run->options[CLI_SPLIT];
    const bool lone = count == 1 && !list, boxes = run->options[CLI_BOXES] != NULL;
    if (!lone && (split || boxes))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "--split and --boxes need a VOC root or a manifest as the only input");
    efv_manifest_kind manifest = EFV_NO_MANIFEST;
    if (lone)
        EFV_TRY(efv_find_manifest_kind(context, paths[0], &manifest));
    if (boxes || (split && !manifest) || (want_labels && manifest == EFV_MANIFEST_WITH_LABELS))
        return cli_open_data(run, paths[0]);

    EFV_TRY(efv_dataset_new(context, &run->dataset));
    if (manifest) {
        if (want_labels)
            efv_notice(context, "writing no labels: %s has no column \"label\"", paths[0]);
        EFV_TRY(efv_read_manifest_inputs(context, paths[0], split, run->dataset));
        return take_inputs(run);
    }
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
