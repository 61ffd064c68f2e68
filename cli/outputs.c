#include "outputs.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/array/descriptor_file.h"
#include "io/file/output.h"
#include "io/image/image.h"
#include "text.h"

typedef struct identity {
    dev_t device;
    ino_t inode;
    const char *path;
} identity;

/* The outputs that already exist, sorted. */
typedef struct existing {
    identity *files;
    size_t count;
} existing;

static bool identify(const char *path, identity *file) {
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *file = (identity){status.st_dev, status.st_ino, path};
    return true;
}

static int compare(const void *left, const void *right) {
    const identity *a = left, *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static efv_status refuse(efv_context *context, const char *output, const char *input) {
    return EFV_FAIL(context, EFV_ERROR_USAGE,
                    "the output %s would replace the input %s; choose another name", output, input);
}

static efv_status protect(efv_context *context, const existing *outputs, const char *input) {
    identity file;
    if (!identify(input, &file))
        return EFV_OK;
    const identity *output = bsearch(&file, outputs->files, outputs->count, sizeof file, compare);
    return output ? refuse(context, output->path, input) : EFV_OK;
}

/* A VOC root's lists and annotations are read, but are not among its inputs. */
static efv_status protect_voc(efv_context *context, const existing *outputs, const char *root) {
    static const char *const parts[] = {"/Annotations/", "/ImageSets/"};
    EFV_FREED char *top = realpath(root, NULL);
    for (size_t i = 0; top && i < outputs->count; i++) {
        EFV_FREED char *path = realpath(outputs->files[i].path, NULL);
        const bool inside = path && strncmp(path, top, strlen(top)) == 0;
        for (size_t part = 0; inside && part < EFV_COUNT(parts); part++)
            if (strstr(path + strlen(top), parts[part]))
                return refuse(context, outputs->files[i].path, path);
    }
    return EFV_OK;
}

static const char *recipe_file(const cli_run *run) {
    for (size_t i = 0; run->recipe && efv_recipe_name(i); i++)
        if (strcmp(run->recipe, efv_recipe_name(i)) == 0)
            return NULL;
    return run->recipe;
}

efv_status cli_protect_inputs(cli_run *run, const char *const *outputs, size_t count) {
    efv_context *context = run->context;
    EFV_SCOPE(context);
    existing old = {0};
    EFV_SCRATCH(context, old.files, count);
    for (size_t i = 0; i < count; i++)
        old.count += identify(outputs[i], &old.files[old.count]);
    if (old.count == 0)
        return EFV_OK;
    qsort(old.files, old.count, sizeof *old.files, compare);

    const char *list = run->options[CLI_LIST];
    const char *const named[] = {run->model_path, recipe_file(run), run->options[CLI_MASK],
                                 list && strcmp(list, "-") == 0 ? "/dev/stdin" : list};
    for (size_t i = 0; i < EFV_COUNT(named); i++)
        EFV_TRY(protect(context, &old, named[i]));
    for (size_t i = 0; i < run->operand_count; i++) {
        EFV_TRY(protect(context, &old, run->operands[i]));
        if (run->labelled)
            EFV_TRY(protect_voc(context, &old, run->operands[i]));
    }
    for (size_t i = 0; i < run->input_count; i++) {
        EFV_TRY(efv_check_cancelled(context));
        EFV_TRY(protect(context, &old, run->inputs[i].path));
        EFV_TRY(protect(context, &old, run->inputs[i].mask_path));
    }
    return EFV_OK;
}

bool cli_is_stream(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

bool cli_is_stdout(const char *path) {
    struct stat file, out;
    return stat(path, &file) == 0 && fstat(STDOUT_FILENO, &out) == 0 && !S_ISCHR(out.st_mode) &&
           file.st_dev == out.st_dev && file.st_ino == out.st_ino;
}

/* The length of a descriptor file's rows, or 0 for any other path. */
static size_t row_length(efv_context *context, const char *path) {
    EFV_OWNED(efv_descriptor_file) file = NULL;
    if (!identify(path, &(identity){0}) || efv_descriptor_file_open(context, path, &file) != EFV_OK)
        return 0;
    return efv_descriptor_file_shape(file).shape[1];
}

/* With its name forgotten, as in `-o photos/a*`, the output is what was meant as the first input.
 */
static bool resembles_an_input(const cli_run *run, const char *path) {
    if (run->command->run == cli_explain || !identify(path, &(identity){0}))
        return false;
    if (efv_is_image_path(path))
        return true;
    if (!run->input_count || !efv_is_descriptor_path(run->inputs[0].path))
        return false;
    const size_t length = row_length(run->context, path);
    return length && length == row_length(run->context, run->inputs[0].path) &&
           !(run->model && length == efv_model_dimension(run->model));
}

efv_status cli_check_output(cli_run *run, const char *path) {
    /* Trying a pipe would end its reader. */
    if (!path || !cli_leads(run) || cli_is_stream(path))
        return EFV_OK;
    struct stat status;
    if (cli_ends_with(path, "/") || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return EFV_FAIL(run->context, EFV_ERROR_USAGE, "%s is a folder; name a file to write",
                        path);
    EFV_TRY(cli_protect_inputs(run, &path, 1));
    if (resembles_an_input(run, path))
        return EFV_FAIL(run->context, EFV_ERROR_USAGE,
                        "the output would replace %s, which looks like an input; choose another "
                        "name, or remove that file",
                        path);
    EFV_OWNED(efv_output) trial = NULL;
    return efv_output_open(run->context, path, &trial);
}
