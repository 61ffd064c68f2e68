/* Checks on a command's outputs, made once its inputs are open and before the long work. */
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

typedef char identity[48];

/* What all the names of one regular file have in common. False if the path names no such file. */
static bool identify(const char *path, identity file) {
    struct stat status;
    return path && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           sprintf(file, "%jx %jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino) > 0;
}

/* `outputs` maps the identity of each that already exists to its path. */
static void protect(cli_run *run, const json_t *outputs, const char *input) {
    identity file;
    const json_t *output = identify(input, file) ? json_object_get(outputs, file) : NULL;
    if (output)
        cli_fail(run, EFV_ERROR_USAGE,
                 "the output %s would replace the input %s; choose another name",
                 json_string_value(output), input);
}

/* A VOC root's lists and annotations are read, but are not among its inputs. */
static void protect_voc(cli_run *run, json_t *outputs, const char *root) {
    char top[PATH_MAX], path[PATH_MAX];
    const char *file;
    const json_t *output;
    json_object_foreach(outputs, file, output) {
        if (realpath(root, top) && realpath(json_string_value(output), path) &&
            strncmp(path, top, strlen(top)) == 0 &&
            (strstr(path + strlen(top), "/Annotations/") ||
             strstr(path + strlen(top), "/ImageSets/")))
            protect(run, outputs, path);
    }
}

static const char *recipe_file(const cli_run *run) {
    for (size_t i = 0; run->recipe && efv_recipe_name(i); i++)
        if (strcmp(run->recipe, efv_recipe_name(i)) == 0)
            return NULL;
    return run->recipe;
}

void cli_protect_inputs(cli_run *run, const char *const *outputs, size_t count) {
    json_t *old = json_object();
    identity file;
    for (size_t i = 0; i < count; i++)
        if (identify(outputs[i], file))
            json_object_set_new(old, file, json_string_nocheck(outputs[i]));
    const char *list = cli_lists_stdin(run) ? "/dev/stdin" : run->options[CLI_LIST];
    const char *const named[] = {run->model_path, recipe_file(run), run->network,
                                 run->options[CLI_MASK], list};
    for (size_t i = 0; i < CLI_COUNT(named); i++)
        protect(run, old, named[i]);
    for (size_t i = 0; i < run->operand_count; i++) {
        protect(run, old, run->operands[i]);
        if (run->labelled || run->options[CLI_SPLIT] || run->options[CLI_BOXES])
            protect_voc(run, old, run->operands[i]);
    }
    for (size_t i = 0; i < run->input_count && json_object_size(old); i++) {
        cli_check(run, run->signal ? EFV_ERROR_CANCELLED : EFV_OK);
        protect(run, old, run->inputs[i].path);
        protect(run, old, run->inputs[i].mask_path);
    }
    json_decref(old);
}

void cli_check_output(cli_run *run, const char *path) {
    if (!path || run->rank != 0)
        return;
    cli_protect_inputs(run, &path, 1);
    /* The commands that show a class write an image, and so may replace one. */
    const efv_input *input = run->input_count ? run->inputs : &(efv_input){0};
    cli_check(run, efv_check_output(run->context, path,
                                    cli_takes(run->command, CLI_CLASS) ? NULL : input, run->model));
}

void cli_write_memstream(cli_run *run, const char *path, FILE *stream, char **text,
                         const size_t *size) {
    const bool damaged = ferror(stream);
    cli_need(fclose(stream) == 0 && !damaged ? *text : NULL);
    cli_check(run,
              run->signal ? EFV_ERROR_CANCELLED : efv_write_file(run->context, path, *text, *size));
    free(*text);
}

bool cli_is_stdout(const char *path) {
    struct stat file, out;
    return stat(path, &file) == 0 && fstat(STDOUT_FILENO, &out) == 0 && !S_ISCHR(out.st_mode) &&
           file.st_dev == out.st_dev && file.st_ino == out.st_ino;
}
