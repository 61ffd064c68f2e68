/* efv encode */
#include <math.h>
#include <string.h>

#include "inputs.h"
#include "io/array/npy.h"
#include "io/dataset/dataset.h"
#include "io/file/output.h"
#include "outputs.h"
#include "rows.h"
#include "text.h"

typedef struct encoding {
    efv_output *output;
    size_t dimension;
    efv_labels labels;
    long *numbers; /* what LIBSVM calls each class; NULL without labels */
} encoding;

static efv_status write_npy_row(efv_context *context, void *user, size_t index,
                                const float *values) {
    (void)index;
    const encoding *job = user;
    EFV_SCOPE(context);
    if (!values) {
        float *missing;
        EFV_SCRATCH(context, missing, job->dimension);
        for (size_t i = 0; i < job->dimension; i++)
            missing[i] = NAN;
        values = missing;
    }
    return efv_output_write(context, job->output, values, job->dimension * sizeof *values);
}

static efv_status write_libsvm_labels(efv_context *context, const encoding *job, size_t index) {
    if (!job->numbers)
        return efv_output_write(context, job->output, "0", 1);
    const char *separator = "";
    for (size_t i = job->labels.starts[index]; i < job->labels.starts[index + 1]; i++) {
        if (job->labels.items[i].ignored)
            continue;
        char text[32];
        const int length = snprintf(text, sizeof text, "%s%ld", separator,
                                    job->numbers[job->labels.items[i].class_index]);
        EFV_TRY(efv_output_write(context, job->output, text, (size_t)length));
        separator = ",";
    }
    return EFV_OK;
}

static efv_status write_libsvm_row(efv_context *context, void *user, size_t index,
                                   const float *values) {
    const encoding *job = user;
    EFV_TRY(write_libsvm_labels(context, job, index));
    enum { BLOCK = 1 << 16, LONGEST_ENTRY = 64 };
    char text[BLOCK + LONGEST_ENTRY];
    size_t used = 0;
    for (size_t i = 0; i < job->dimension; i++) {
        const float value = values ? values[i] : NAN;
        /* The last entry is always written, so that readers learn the dimension. */
        if (value != 0 || i + 1 == job->dimension)
            used += (size_t)snprintf(text + used, LONGEST_ENTRY, " %zu:%.9g", i + 1, value);
        if (used >= BLOCK) {
            EFV_TRY(efv_output_write(context, job->output, text, used));
            used = 0;
        }
    }
    text[used++] = '\n';
    return efv_output_write(context, job->output, text, used);
}

static bool names_are_numbers(const efv_labels *labels, long *numbers) {
    for (size_t i = 0; i < labels->class_count; i++) {
        char canonical[32];
        numbers[i] = strtol(labels->class_names[i], NULL, 10);
        snprintf(canonical, sizeof canonical, "%ld", numbers[i]);
        if (strcmp(canonical, labels->class_names[i]) != 0)
            return false;
    }
    return true;
}

/* Both lists of names are in byte order. */
static bool model_knows_names(const efv_model *model, const efv_labels *labels, long *numbers) {
    size_t found = 0;
    for (size_t i = 0; i < efv_model_class_count(model) && found < labels->class_count; i++)
        if (strcmp(efv_model_class_name(model, i), labels->class_names[found]) == 0)
            numbers[found++] = (long)i + 1;
    return found == labels->class_count;
}

/* Prefers numbers that do not depend on which classes happen to be present. */
static efv_status number_classes(cli_run *run, encoding *job) {
    const efv_labels *labels = &job->labels;
    EFV_TRY(efv_dataset_labels(run->context, run->dataset, &job->labels));
    EFV_SCRATCH(run->context, job->numbers, labels->class_count);
    if (names_are_numbers(labels, job->numbers))
        return EFV_OK;
    const bool known = model_knows_names(run->model, labels, job->numbers);
    char legend[EFV_MESSAGE_SIZE / 2] = "";
    for (size_t i = 0; i < labels->class_count; i++) {
        if (!known)
            job->numbers[i] = (long)i + 1;
        const size_t used = strlen(legend);
        snprintf(legend + used, sizeof legend - used, "%s%ld %s", i ? ", " : "", job->numbers[i],
                 labels->class_names[i]);
    }
    efv_notice(run->context, "labels: %s%s", legend,
               strlen(legend) + 1 == sizeof legend ? "..." : "");
    return EFV_OK;
}

static efv_status choose_format(const cli_run *run, bool *libsvm) {
    const char *format = run->options[CLI_FORMAT], *path = run->options[CLI_OUTPUT];
    if (format && strcmp(format, "npy") != 0 && strcmp(format, "libsvm") != 0)
        return EFV_FAIL(run->context, EFV_ERROR_USAGE, "format: '%s' is not npy or libsvm", format);
    if (!format && (cli_ends_with(path, ".csv") || cli_ends_with(path, ".npz")))
        return EFV_FAIL(
            run->context, EFV_ERROR_USAGE,
            "%s: vectors are written as .npy or .libsvm; end the name with one of those", path);
    *libsvm = format ? strcmp(format, "libsvm") == 0
                     : cli_ends_with(path, ".libsvm") || cli_ends_with(path, ".svm") ||
                           cli_ends_with(path, ".txt");
    return EFV_OK;
}

efv_status cli_encode(cli_run *run) {
    efv_context *context = run->context;
    EFV_SCOPE(context);
    bool libsvm;
    EFV_TRY(choose_format(run, &libsvm));
    EFV_TRY(cli_load_model(run, run->operands[0]));
    EFV_TRY(cli_open_inputs(run, libsvm));
    EFV_TRY(cli_check_output(run, run->options[CLI_OUTPUT]));

    encoding job = {.dimension = efv_model_dimension(run->model)};
    EFV_OWNED(efv_output) output = NULL;
    if (cli_leads(run)) {
        EFV_TRY(efv_output_open(context, run->options[CLI_OUTPUT], &output));
        job.output = output;
        const efv_array shape = {
            .type = EFV_FLOAT32, .rank = 2, .shape = {run->input_count, job.dimension}};
        if (!libsvm)
            EFV_TRY(efv_output_npy_header(context, output, &shape));
        else if (run->labelled)
            EFV_TRY(number_classes(run, &job));
    }
    size_t failures;
    EFV_TRY(cli_stream_rows(run, efv_encode_each, libsvm ? write_libsvm_row : write_npy_row, &job,
                            &failures));
    if (output && failures < run->input_count) /* a mistyped name must not cost the old output */
        EFV_TRY(efv_output_commit(context, output));
    return cli_report_failures(run, failures);
}
