/* The commands that give one row for each input: predict and encode. */
#include <unistd.h>

#include "cli.h"

/* Set N of a file that holds many is FILE#N. */
static void start_row(const efv_input *input) {
    char *name = cli_allocate(strlen(input->path) + 32);
    sprintf(name, input->set ? "%s#%zu" : "%s", input->path, input->set - 1);
    cli_put_csv(stdout, name, "./");
    free(name);
    putchar(',');
}

static bool print_rows(void *user, size_t index, const efv_prediction *predictions, size_t count,
                       const char *failure) {
    cli_run *run = user;
    if (failure)
        cli_count_failure(run, index, failure);
    if (isatty(STDOUT_FILENO))
        cli_clear_progress();
    if (index == 0)
        puts("path,label,score");
    for (size_t i = 0; i < count; i++) {
        start_row(&run->inputs[index]);
        cli_put_csv(stdout, predictions[i].label ?: "", "'");
        printf(",%.9g\n", predictions[i].score);
    }
    /* An input that failed gets as many rows as the others, so that they stay aligned. */
    for (size_t i = 0; failure && i < MIN(MAX(run->top, 1), efv_model_class_count(run->model));
         i++) {
        start_row(&run->inputs[index]);
        puts(",");
    }
    return !cli_stdout_fault();
}

void cli_predict(cli_run *run) {
    run->top = cli_read_count(run, CLI_TOP, 1, 0);
    cli_load_classifier(run, run->operands[0]);
    cli_open_inputs(run, false);
    CLI_TOGETHER(run, efv_predict_each(run->context, run->model, run->inputs, run->input_count,
                                       run->top, print_rows, run));
}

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
