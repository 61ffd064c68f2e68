/* Opening what a command reads, into the run. */
#include <errno.h>
#include <unistd.h>

#include "cli.h"

enum { LINE_BUFFER_SIZE = 1 << 16 };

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
    const bool learning = run->command->run == cli_train;
    const bool anomaly =
        efv_settings_is_anomaly(run->settings) || (run->model && efv_model_is_anomaly(run->model));
    cli_check(run, anomaly ? efv_dataset_open_inspection(run->context, path, &options, learning,
                                                         &run->dataset)
                           : efv_dataset_open(run->context, path, &options, &run->dataset));
    if (run->options[CLI_REGIONS])
        cli_check(run,
                  efv_dataset_find_regions(run->context, run->dataset, run->options[CLI_REGIONS]));
    run->labelled = true;
    take_inputs(run);
}

static size_t count_paths(const cli_run *run) {
    return run->operand_count - run->command->operands;
}

static char **paths(const cli_run *run) { return run->operands + run->command->operands; }

static void add_paths(cli_run *run) {
    const efv_dataset_options options = dataset_options(run);
    if (options.split || options.boxes || options.path_column || options.label_column)
        cli_fail(run, EFV_ERROR_USAGE,
                 "--split, --boxes and named columns need one data set, such as a VOC root or "
                 "a manifest, as the only input");
    cli_check(run, efv_dataset_new(run->context, &run->dataset));
    for (size_t i = 0; i < count_paths(run); i++)
        cli_check(run, efv_dataset_add_path(run->context, run->dataset, paths(run)[i]));
}

static void need_inputs(cli_run *run, size_t count) {
    if (count == 0)
        cli_fail(run, EFV_ERROR_INPUT, "%s: there are no images or descriptor files",
                 count_paths(run) ? paths(run)[0] : run->options[CLI_LIST]);
}

void cli_open_inputs(cli_run *run, bool want_labels) {
    const char *list = run->options[CLI_LIST];
    const efv_dataset_options options = dataset_options(run);
    if (count_paths(run) == 1 && !list)
        cli_check(run, efv_dataset_open_inputs(run->context, paths(run)[0], &options,
                                               want_labels ? &run->labelled : NULL, &run->dataset));
    else
        add_paths(run);
    if (list)
        cli_check(run, efv_dataset_add_list(run->context, run->dataset, list));
    need_inputs(run, efv_dataset_count(run->dataset));
    take_inputs(run);
}

bool cli_lists_stdin(const cli_run *run) {
    return run->options[CLI_LIST] && strcmp(run->options[CLI_LIST], "-") == 0;
}

/* Text from standard input. It is read without stdio, which would wait for more than has come. */
typedef struct arrivals {
    char text[LINE_BUFFER_SIZE];
    size_t size, line_number;
    bool ended;
} arrivals;

/* Waits for text, and adds the lines that it completes. */
static void add_arrivals(cli_run *run, arrivals *a) {
    const size_t room = sizeof a->text - a->size;
    if (!room)
        cli_fail(run, EFV_ERROR_INPUT, "standard input, line %zu: this is too long for a path",
                 a->line_number);
    const ssize_t got = run->signal ? 0 : read(STDIN_FILENO, a->text + a->size, room);
    if (run->signal)
        cli_end(run, EFV_ERROR_CANCELLED);
    if (got < 0)
        cli_fail(run, EFV_ERROR_SYSTEM, "cannot read standard input: %s", strerror(errno));
    a->size += (size_t)got;
    a->ended = got == 0;
    size_t whole = a->size;
    while (!a->ended && whole && a->text[whole - 1] != '\n' && a->text[whole - 1] != '\r')
        whole--;
    cli_check(run, efv_dataset_add_lines(run->context, run->dataset, a->text, whole,
                                         "standard input", &a->line_number));
    a->size -= whole;
    memmove(a->text, a->text + whole, a->size);
}

void cli_take_inputs_as_they_come(cli_run *run, void (*work)(cli_run *run)) {
    if (!cli_lists_stdin(run)) {
        cli_open_inputs(run, false);
        work(run);
        return;
    }
    static arrivals a;
    a.line_number = 1;
    size_t total = 0;
    for (add_paths(run);; add_arrivals(run, &a)) {
        take_inputs(run);
        total += run->input_count;
        if (run->input_count)
            work(run);
        if (a.ended)
            break;
        efv_dataset_free(run->dataset);
        cli_check(run, efv_dataset_new(run->context, &run->dataset));
    }
    need_inputs(run, total);
    run->input_count = total;
}

size_t cli_shared_folder(const cli_run *run, size_t most) {
    const char *first = run->inputs[0].path;
    size_t length = MIN(strlen(first), most);
    for (size_t i = 1; i < run->input_count; i++)
        while (strncmp(first, run->inputs[i].path, length) != 0)
            length--;
    while (length && first[length - 1] != '/')
        length--;
    return length;
}

char *cli_name_of(const efv_input *input) {
    const char *path = input->path ?: "";
    char *name = cli_allocate(strlen(path) + 32);
    sprintf(name, input->set ? "%s#%zu" : "%s", path, input->set - 1);
    return name;
}
