/* Opening what a command reads, into the run. */
#include "cli.h"

void cli_load_model(cli_run *run, const char *path) {
    run->model_path = path;
    if (path)
        cli_check(run, efv_model_load(run->context, path, &run->model));
    /* A command that learns gets these with its other settings. */
    const bool applies =
        path && (!run->command->takes_settings || run->command->run == cli_extract);
    for (size_t i = 0; applies && i < CLI_ADJUSTMENTS; i++)
        if (run->adjustments[i])
            cli_check(run, efv_model_set(run->context, run->model, cli_adjustable[i],
                                         run->adjustments[i]));
}

void cli_load_classifier(cli_run *run, const char *path) {
    cli_load_model(run, path);
    if (efv_model_class_count(run->model) == 0)
        cli_fail(run, EFV_ERROR_INPUT,
                 "%s is a vocabulary without a classifier; add one with 'efv train DATA "
                 "--vocabulary %s -o MODEL'",
                 path, path);
}

static efv_dataset_options dataset_options(const cli_run *run) {
    return (efv_dataset_options){.split = run->options[CLI_SPLIT],
                                 .groups = run->options[CLI_GROUPS],
                                 .boxes = run->options[CLI_BOXES] != NULL,
                                 .path_column = run->options[CLI_PATH_COLUMN],
                                 .label_column = run->options[CLI_LABEL_COLUMN],
                                 .group_column = run->options[CLI_GROUP_COLUMN],
                                 .multilabel = run->options[CLI_MULTILABEL] != NULL,
                                 .label_separator = run->options[CLI_LABEL_SEPARATOR]};
}

static void take_inputs(cli_run *run) {
    if (run->options[CLI_MASK])
        cli_check(run, efv_dataset_set_mask(run->context, run->dataset, run->options[CLI_MASK]));
    run->inputs = efv_dataset_inputs(run->dataset);
    run->input_count = efv_dataset_count(run->dataset);
}

void cli_open_data(cli_run *run, const char *path) {
    const efv_dataset_options options = dataset_options(run);
    cli_check(run, efv_dataset_open(run->context, path, &options, &run->dataset));
    run->labelled = true;
    take_inputs(run);
}

void cli_open_inputs(cli_run *run, bool want_labels) {
    efv_context *context = run->context;
    char **paths = run->operands + run->command->operands;
    const size_t count = run->operand_count - run->command->operands;
    const char *list = run->options[CLI_LIST];
    const efv_dataset_options options = dataset_options(run);
    if (count == 1 && !list) {
        cli_check(run, efv_dataset_open_inputs(context, paths[0], &options,
                                               want_labels ? &run->labelled : NULL, &run->dataset));
    } else {
        if (options.split || options.boxes || options.path_column || options.label_column)
            cli_fail(run, EFV_ERROR_USAGE,
                     "--split, --boxes and named columns need one data set, such as a VOC root or "
                     "a manifest, as the only input");
        cli_check(run, efv_dataset_new(context, &run->dataset));
        for (size_t i = 0; i < count; i++)
            cli_check(run, efv_dataset_add_path(context, run->dataset, paths[i]));
        if (list)
            cli_check(run, efv_dataset_add_list(context, run->dataset, list));
    }
    if (efv_dataset_count(run->dataset) == 0)
        cli_fail(run, EFV_ERROR_INPUT, "%s: there are no images or descriptor files",
                 count ? paths[0] : list);
    take_inputs(run);
}
