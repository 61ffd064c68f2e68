/* Finding out, before long work, that its output cannot or should not be written. */
#include <string.h>
#include <sys/stat.h>

#include "io/array/descriptor_file.h"
#include "io/file/output.h"
#include "io/image/image.h"

/* The length of a descriptor file's rows, or 0 for any other path. A pipe is left unread. */
static size_t row_length(efv_context *context, const char *path) {
    struct stat status;
    EFV_OWNED(efv_descriptor_file) file = NULL;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        efv_descriptor_file_open(context, path, 1, &file) != EFV_OK)
        return 0;
    return efv_descriptor_file_shape(file).shape[1];
}

/* If the output's name is forgotten, as in `-o photos/a*`, the first input takes its place. */
static bool resembles(efv_context *context, const char *path, const char *input,
                      const efv_model *model) {
    if (efv_is_image_path(path))
        return true;
    const size_t length = input && efv_is_descriptor_path(input) ? row_length(context, path) : 0;
    return length && length == row_length(context, input) &&
           !(model && length == efv_model_dimension(model));
}

efv_status efv_check_output(efv_context *context, const char *path, const efv_input *input,
                            const efv_model *model) {
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists ? S_ISDIR(status.st_mode) : *path && path[strlen(path) - 1] == '/')
        return EFV_FAIL(context, EFV_ERROR_USAGE, "%s is a folder; name a file to write", path);
    if (exists && !S_ISREG(status.st_mode))
        return EFV_OK; /* opening a pipe and closing it again would end its reader */
    const bool like_an_input = exists && input && resembles(context, path, input->path, model);
    efv_drop_cache(context);
    if (like_an_input)
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "the output would replace %s, which looks like an input; choose another "
                        "name, or remove that file",
                        path);
    EFV_OWNED(efv_output) trial = NULL;
    return efv_output_open(context, path, &trial);
}
