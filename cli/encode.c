/* efv encode */
#include "cli.h"

static efv_vector_format choose_format(cli_run *run, const char *path) {
    const char *format = run->options[CLI_FORMAT];
    if (format && strcmp(format, "npy") != 0 && strcmp(format, "libsvm") != 0)
        cli_fail(run, EFV_ERROR_USAGE, "format: '%s' is not npy or libsvm", format);
    if (!format && (cli_ends_with(path, ".csv") || cli_ends_with(path, ".npz")))
        cli_fail(run, EFV_ERROR_USAGE,
                 "%s: vectors are written as .npy or .libsvm; end the name with one of those",
                 path);
    const bool libsvm = format ? strcmp(format, "libsvm") == 0
                               : cli_ends_with(path, ".libsvm") || cli_ends_with(path, ".svm") ||
                                     cli_ends_with(path, ".txt");
    return libsvm ? EFV_FORMAT_LIBSVM : EFV_FORMAT_NPY;
}

void cli_encode(cli_run *run) {
    const char *path = run->options[CLI_OUTPUT];
    const efv_vector_format format = choose_format(run, path);
    cli_load_model(run, run->operands[0]);
    cli_open_inputs(run, format == EFV_FORMAT_LIBSVM);
    cli_check_output(run, path);
    efv_labels *labels = NULL;
    if (run->labelled)
        cli_check(run, efv_labels_new(run->context, run->dataset, &labels));
    CLI_TOGETHER(run, efv_encode_file(run->context, run->model, run->inputs, run->input_count,
                                      labels, format, path, cli_count_failure, run));
    efv_labels_free(labels);
}
