#include "options.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"

static const efv_option own_options[CLI_OPTION_COUNT] = {
    [CLI_OUTPUT] = {"output", EFV_OPTION_TEXT, "PATH", "", "where to write the result"},
    [CLI_VOCABULARY] = {"vocabulary", EFV_OPTION_TEXT, "MODEL", "",
                        "reuse this model's descriptors, PCA and mixture"},
    [CLI_LIST] = {"list", EFV_OPTION_TEXT, "FILE", "",
                  "also take inputs from FILE, one a line; - is standard input"},
    [CLI_SPLIT] = {"split", EFV_OPTION_TEXT, "NAME", "",
                   "the part of a VOC root or manifest, such as test"},
    [CLI_GROUPS] = {"groups", EFV_OPTION_TEXT, "subfolder|column", "",
                    "never split a group between folds: the folder below the class, or the "
                    "manifest's group column"},
    [CLI_BOXES] = {"boxes", EFV_OPTION_FLAG, "", "", "count only patches in a VOC root's boxes"},
    [CLI_MASK] = {"mask", EFV_OPTION_TEXT, "IMAGE", "",
                  "count only patches centred where this image is not black"},
    [CLI_FOLDS] = {"folds", EFV_OPTION_INTEGER, "N", "one a group, up to 20; else 5",
                   "number of folds"},
    [CLI_TOP] = {"top", EFV_OPTION_INTEGER, "N", "", "print the N best classes, a row each"},
    [CLI_FORMAT] = {"format", EFV_OPTION_TEXT, "npy|libsvm",
                    "libsvm for .libsvm, .svm and .txt, else npy", "format of the output"},
    [CLI_CHANNEL] = {"channel", EFV_OPTION_INTEGER, "N", "0", "which channel of the recipe"},
    [CLI_CLASS] = {"class", EFV_OPTION_TEXT, "NAME", "the best", "the class to explain"},
    [CLI_JSON] = {"json", EFV_OPTION_FLAG, "", "", "print the result as JSON"},
    [CLI_REPORT] = {"report", EFV_OPTION_TEXT, "FILE.html", "",
                    "also write a page with the figures and the worst mistakes"},
    [CLI_MPI] = {"mpi", EFV_OPTION_FLAG, "", "", "share the work among the processes of mpirun"},
    [CLI_QUIET] = {"quiet", EFV_OPTION_FLAG, "", "", "print no progress or notices"},
    [CLI_HELP] = {"help", EFV_OPTION_FLAG, "", "", "show this help"},
};

static const struct {
    char letter;
    const char *name;
} letters[] = {{'o', "output"}, {'k', "components"}, {'q', "quiet"}, {'h', "help"}};

const efv_option *cli_own_option(size_t index) {
    return index < CLI_OPTION_COUNT ? &own_options[index] : NULL;
}

char cli_option_letter(const efv_option *option) {
    for (size_t i = 0; i < EFV_COUNT(letters); i++)
        if (strcmp(option->name, letters[i].name) == 0)
            return letters[i].letter;
    return 0;
}

bool cli_takes(const cli_command *command, cli_option option) {
    return option == CLI_QUIET || option == CLI_HELP || (command->options & CLI_TAKES(option));
}

enum { MOST_FORMS = 256, FIRST_CODE = 256 };

typedef enum origin { OWN, SETTING, RUN_OPTION, ORIGINS } origin;

/* Every long form that getopt may meet. Form i has the code FIRST_CODE + i. */
typedef struct forms {
    struct option table[MOST_FORMS + 1];
    struct form {
        const efv_option *option;
        origin origin;
        bool negated;
        char name[64];
    } items[MOST_FORMS];
    size_t count;
} forms;

static void add_form(forms *all, const efv_option *option, origin from, bool negated) {
    if (all->count == MOST_FORMS)
        return;
    struct form *form = &all->items[all->count];
    *form = (struct form){.option = option, .origin = from, .negated = negated};
    snprintf(form->name, sizeof form->name, "%s%s", negated ? "no-" : "", option->name);
    all->table[all->count] = (struct option){
        form->name, option->type == EFV_OPTION_FLAG ? no_argument : required_argument, NULL,
        FIRST_CODE + (int)all->count};
    all->count++;
}

static void list_forms(forms *all) {
    const efv_option *(*const lists[ORIGINS])(size_t) = {cli_own_option, efv_setting,
                                                         efv_run_option};
    for (origin from = OWN; from < ORIGINS; from++) {
        const efv_option *option;
        for (size_t i = 0; (option = lists[from](i)); i++) {
            add_form(all, option, from, false);
            if (option->type == EFV_OPTION_FLAG)
                add_form(all, option, from, true);
        }
    }
}

static const struct form *find_form(const forms *all, int code) {
    if (code >= FIRST_CODE)
        return &all->items[code - FIRST_CODE];
    for (size_t i = 0; code && i < all->count; i++)
        if (cli_option_letter(all->items[i].option) == code)
            return &all->items[i];
    return NULL;
}

static efv_status apply(cli_run *run, const struct form *form, const char *argument) {
    efv_context *context = run->context;
    const char *name = form->option->name, *command = run->command->name;
    const char *value = argument ? argument : form->negated ? "false" : "true";
    if (form->origin == RUN_OPTION) {
        run->threads_given |= strcmp(name, "threads") == 0 && strcmp(value, "auto") != 0;
        run->memory_given |= strcmp(name, "memory") == 0 && strcmp(value, "auto") != 0;
        run->checkpoint_given |= strcmp(name, "checkpoint") == 0;
        return efv_context_set(context, name, value);
    }
    if (form->origin == SETTING) {
        if (!run->command->takes_settings)
            return EFV_FAIL(context, EFV_ERROR_USAGE,
                            "%s does not take --%s, because the model holds its settings", command,
                            form->name);
        if (strcmp(name, "recipe") == 0)
            run->recipe = value;
        run->settings_given = true;
        return efv_settings_set(context, run->settings, name, value);
    }
    const cli_option option = (cli_option)(form->option - own_options);
    run->options[option] = form->negated ? NULL : value;
    if (option == CLI_OUTPUT && !cli_takes(run->command, option))
        return EFV_FAIL(context, EFV_ERROR_USAGE, "%s prints its result; to keep it, add > %s",
                        command, value);
    if (!cli_takes(run->command, option))
        return EFV_FAIL(context, EFV_ERROR_USAGE, "%s does not take --%s", command, form->name);
    if (!*value)
        return EFV_FAIL(context, EFV_ERROR_USAGE, "--%s is empty", name);
    return EFV_OK;
}

static efv_status refuse(cli_run *run, const forms *all, int code, const char *word) {
    const struct form *form = find_form(all, optopt);
    if (form)
        return EFV_FAIL(run->context, EFV_ERROR_USAGE, "--%s %s", form->name,
                        code == ':' ? "needs a value" : "takes no value");
    const char letter[] = {'-', (char)optopt, '\0'};
    return EFV_FAIL(run->context, EFV_ERROR_USAGE, "unknown option '%s'; see 'efv %s --help'",
                    optopt ? letter : word, run->command->name);
}

static efv_status check_operands(const cli_run *run) {
    const cli_command *command = run->command;
    const bool needs_input = command->takes_inputs && !run->options[CLI_LIST];
    if (!command->takes_inputs && run->operand_count > command->operands)
        return EFV_FAIL(run->context, EFV_ERROR_USAGE, "unexpected argument '%s'; usage: efv %s %s",
                        run->operands[command->operands], command->name, command->usage);
    const char *missing = NULL;
    if (run->operand_count < command->operands + needs_input)
        missing = "an argument";
    else if (cli_takes(command, CLI_OUTPUT) && !run->options[CLI_OUTPUT])
        missing = "-o";
    if (missing)
        return EFV_FAIL(run->context, EFV_ERROR_USAGE, "%s is missing; usage: efv %s %s", missing,
                        command->name, command->usage);
    return EFV_OK;
}

efv_status cli_parse(cli_run *run, int count, char **arguments) {
    efv_context *context = run->context;
    EFV_SCOPE(context);
    forms *all;
    EFV_SCRATCH_ZEROED(context, all, 1);
    list_forms(all);
    EFV_TRY(efv_settings_new(context, &run->settings));

    efv_status status = EFV_OK;
    for (int code; (code = getopt_long(count, arguments, ":o:k:qh", all->table, NULL)) != -1;) {
        const struct form *form = find_form(all, code);
        if (status == EFV_OK)
            status =
                form ? apply(run, form, optarg) : refuse(run, all, code, arguments[optind - 1]);
        else if (form && form->origin == OWN && !form->negated)
            run->options[form->option - own_options] = optarg ? optarg : "true";
    }
    run->operands = arguments + optind;
    run->operand_count = (size_t)(count - optind);
    if (run->options[CLI_HELP])
        return EFV_OK;
    return status == EFV_OK ? check_operands(run) : status;
}

efv_status cli_read_count(cli_run *run, cli_option option, size_t least, size_t *value) {
    const char *text = run->options[option];
    double number;
    if (!text)
        return EFV_OK;
    if (!efv_parse_number(text, &number) || number != floor(number) || number < (double)least ||
        number > 1e15)
        return EFV_FAIL(run->context, EFV_ERROR_USAGE, "%s: '%s' is not a whole number from %zu up",
                        own_options[option].name, text, least);
    *value = (size_t)number;
    return EFV_OK;
}
