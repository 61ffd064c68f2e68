/* Many inputs' vectors, written to one .npy or LIBSVM file as they are made. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/team.h"
#include "io/array/libsvm.h"
#include "io/array/npy.h"
#include "job/run.h"
#include "job/team/same.h"
#include "job/vectors.h"

typedef struct vector_file {
    efv_vector_format format;
    size_t dimension, written;
    efv_output *output;
    const efv_labels *labels;
    long *numbers; /* what LIBSVM calls each class */
    efv_failure_handler *fail;
    void *user;
} vector_file;

static void close_file(const vector_file *file) { efv_output_free(file->output); }

static efv_status write_libsvm_row(efv_context *context, const vector_file *file, size_t index,
                                   const float *values) {
    const efv_labels *labels = file->labels;
    const size_t first = labels ? labels->starts[index] : 0;
    const size_t end = labels ? labels->starts[index + 1] : 0;
    char text[32];
    EFV_TRY(efv_output_write(context, file->output, "0", !labels));
    for (size_t i = first, listed = 0; i < end; i++)
        if (!labels->items[i].ignored)
            EFV_TRY(efv_output_write(context, file->output, text,
                                     (size_t)sprintf(text, "%s%ld", listed++ ? "," : "",
                                                     file->numbers[labels->items[i].class_index])));
    return efv_output_libsvm_entries(context, file->output, values, file->dimension);
}

static efv_status write_values(efv_context *context, const vector_file *file, size_t index,
                               const float *values) {
    if (file->format == EFV_FORMAT_LIBSVM)
        return write_libsvm_row(context, file, index, values);
    return efv_output_write(context, file->output, values, file->dimension * sizeof *values);
}

static efv_status write_row(efv_context *context, size_t item, const void *row, void *job) {
    vector_file *file = ((efv_encoding_job *)job)->user;
    file->written++;
    return write_values(context, file, item, row);
}

static efv_status write_failure(efv_context *context, size_t item, efv_status status, void *job) {
    vector_file *file = ((efv_encoding_job *)job)->user;
    if (!file->fail || !file->fail(file->user, item, context->message))
        return status;
    /* LIBSVM would learn from NaN under a label without complaint. A comment keeps the line. */
    static const char comment[] = "# this input failed\n";
    if (file->format == EFV_FORMAT_LIBSVM && file->labels)
        return efv_output_write(context, file->output, comment, strlen(comment));
    float *missing;
    EFV_SCRATCH(context, missing, file->dimension);
    for (size_t i = 0; i < file->dimension; i++)
        missing[i] = NAN;
    return write_values(context, file, item, missing);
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

/* Prefers numbers that do not depend on which classes happen to be present. */
static efv_status number_classes(efv_context *context, const efv_model *model, vector_file *file) {
    const efv_labels *labels = file->labels;
    EFV_SCRATCH(context, file->numbers, labels->class_count);
    if (names_are_numbers(labels, file->numbers))
        return EFV_OK;
    size_t *places;
    EFV_SCRATCH(context, places, labels->class_count);
    EFV_TRY(
        efv_model_find_classes(context, model, labels->class_names, labels->class_count, places));
    bool known = true;
    for (size_t i = 0; i < labels->class_count; i++)
        known &= places[i] != SIZE_MAX;
    char legend[EFV_MESSAGE_SIZE / 2] = "";
    for (size_t i = 0; i < labels->class_count; i++) {
        file->numbers[i] = (long)(known ? places[i] : i) + 1;
        const size_t used = strlen(legend);
        snprintf(legend + used, sizeof legend - used, "%s%ld %s", i ? ", " : "", file->numbers[i],
                 labels->class_names[i]);
    }
    efv_notice(context, "labels: %s%s", legend, strlen(legend) + 1 == sizeof legend ? "..." : "");
    return EFV_OK;
}

static efv_status encode_file(efv_context *context, const efv_model *model, const efv_input *inputs,
                              size_t count, const char *path, vector_file *file) {
    EFV_SCOPE(context);
    efv_encoding_job job = {model, inputs, .user = file};
    if (file->labels && file->labels->count != count)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "there are %zu inputs, but labels for %zu", count,
                        file->labels->count);
    EFV_TRY(efv_check_same_inputs(context, inputs, count));
    EFV_TRY(efv_check_same_model(context, model));
    if (context->team.rank != 0)
        return efv_map_vectors(context, &job, (efv_map){.count = count, .recover = efv_pass_over});

    EFV_TRY(efv_output_open(context, path, &file->output));
    const efv_array shape = {.type = EFV_FLOAT32, .rank = 2, .shape = {count, file->dimension}};
    if (file->format == EFV_FORMAT_NPY)
        EFV_TRY(efv_output_npy_header(context, file->output, &shape));
    else if (file->labels)
        EFV_TRY(number_classes(context, model, file));
    EFV_TRY(efv_map_vectors(
        context, &job, (efv_map){.count = count, .consume = write_row, .recover = write_failure}));
    /* If every input failed, as after a mistyped name, the old output is worth more. */
    return file->written || !count ? efv_output_commit(context, file->output) : EFV_OK;
}

efv_status efv_encode_file(efv_context *context, const efv_model *model, const efv_input *inputs,
                           size_t count, const efv_labels *labels, efv_vector_format format,
                           const char *path, efv_failure_handler *fail, void *user) {
    EFV_CLEANUP(close_file)
    vector_file file = {format, efv_model_dimension(model), .labels = labels, .fail = fail,
                        .user = user};
    return efv_team_finish(context, encode_file(context, model, inputs, count, path, &file));
}
