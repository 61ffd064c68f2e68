/* The command line. */
#include <getopt.h>

#include "cli.h"

static const efv_option own_options[CLI_OPTION_COUNT] = {
    [CLI_OUTPUT] = {"output", EFV_OPTION_TEXT, "PATH", "", "where to write the result"},
    [CLI_VOCABULARY] = {"vocabulary", EFV_OPTION_TEXT, "MODEL", "",
                        "reuse this model's descriptors, PCA and mixture"},
    [CLI_LIST] = {"list", EFV_OPTION_TEXT, "FILE", "",
                  "also take inputs from FILE, one a line; - is standard input"},
    [CLI_SPLIT] = {"split", EFV_OPTION_TEXT, "NAME", "", "the part of a data set, such as test"},
    [CLI_GROUPS] =
        {"groups", EFV_OPTION_TEXT, "subfolder|column|none", "near-duplicates",
         "inputs that validation keeps together: a class's sub-folder, a column, or none"},
    [CLI_PATH_COLUMN] = {"path-column", EFV_OPTION_TEXT, "NAME", "",
                         "the manifest's column of paths"},
    [CLI_LABEL_COLUMN] = {"label-column", EFV_OPTION_TEXT, "NAME", "",
                          "its column of labels, or its columns of 0 and 1 with commas between"},
    [CLI_GROUP_COLUMN] = {"group-column", EFV_OPTION_TEXT, "NAME", "", "its column of groups"},
    [CLI_LABEL_SEPARATOR] = {"label-separator", EFV_OPTION_TEXT, "TEXT", "|",
                             "what stands between the labels in one cell"},
    [CLI_MULTILABEL] = {"multilabel", EFV_OPTION_FLAG, "", "",
                        "an input may have no label or several, even if none has two"},
    [CLI_REGIONS] = {"regions", EFV_OPTION_TEXT, "DIR", "",
                     "masks that show where each image's class is, as CLASS/NAME.png"},
    [CLI_BOXES] = {"boxes", EFV_OPTION_FLAG, "", "", "describe only a VOC root's boxes"},
    [CLI_MASK] = {"mask", EFV_OPTION_TEXT, "IMAGE", "",
                  "count only the pixels where this image is not black"},
    [CLI_UPDATE] = {"update", EFV_OPTION_FLAG, "", "",
                    "keep what the old INDEX knows, and encode only what is new or changed"},
    [CLI_DUPLICATES] = {"duplicates", EFV_OPTION_FLAG, "", "",
                        "print groups of near-copies instead, as group,path,similarity"},
    [CLI_FOLDS] = {"folds", EFV_OPTION_INTEGER, "N", "one a group, up to 20; else 5",
                   "number of folds"},
    [CLI_TOP] = {"top", EFV_OPTION_INTEGER, "N", "", "print the N best answers, a row each"},
    [CLI_PROBABILITIES] = {"probabilities", EFV_OPTION_FLAG, "", "", "add the column probability"},
    [CLI_FAMILIARITY] = {"familiarity", EFV_OPTION_FLAG, "", "",
                         "add the column familiarity, for a model trained with --reject"},
    [CLI_FORMAT] = {"format", EFV_OPTION_TEXT, "npy|libsvm",
                    "libsvm for .libsvm, .svm and .txt, else npy", "format of the output"},
    [CLI_CHANNEL] = {"channel", EFV_OPTION_INTEGER, "N", "0", "which channel of the recipe"},
    [CLI_CLASS] = {"class", EFV_OPTION_TEXT, "NAME", "the best", "the class to show"},
    [CLI_WINDOW] = {"window", EFV_OPTION_TEXT, "W|WxH|whole", "a training image's size",
                    "how many of this image's pixels show as much as a training image"},
    [CLI_STRIDE] = {"stride", EFV_OPTION_INTEGER, "N", "a quarter of the window",
                    "pixels from one window to the next"},
    [CLI_EXACT] = {"exact", EFV_OPTION_FLAG, "", "",
                   "describe each window by itself; slower, but surer"},
    [CLI_JSON] = {"json", EFV_OPTION_FLAG, "", "", "print the result as JSON"},
    [CLI_REPORT] = {"report", EFV_OPTION_TEXT, "FILE.html", "",
                    "also write a page that shows the results with pictures"},
    [CLI_PREDICTIONS] = {"predictions", EFV_OPTION_TEXT, "FILE.csv", "",
                         "also write the answer that each input got while it was held out"},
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
    for (size_t i = 0; i < CLI_COUNT(letters); i++)
        if (strcmp(option->name, letters[i].name) == 0)
            return letters[i].letter;
    return 0;
}

bool cli_takes(const cli_command *command, cli_option option) {
    return option == CLI_QUIET || option == CLI_HELP || (command->options & CLI_TAKES(option));
}

enum { MOST_FORMS = 256, FIRST_CODE = 256 };

typedef enum origin { OWN, SETTING, RUN_OPTION, ORIGINS } origin;

/* Every long form that getopt may meet, ending with zeros. Form i has the code FIRST_CODE + i. */
static struct option table[MOST_FORMS + 1];
static struct form {
    const efv_option *option;
    origin origin;
    bool negated; /* the --no- form of a flag */
    char name[64];
} forms[MOST_FORMS + 1];

static void list_forms(void) {
    const efv_option *(*const lists[])(size_t) = {cli_own_option, efv_setting, efv_run_option};
    const efv_option *option;
    int count = 0;
    for (origin from = OWN; from < ORIGINS; from++)
        for (size_t i = 0; (option = lists[from](i)); i++) {
            const bool flag = option->type == EFV_OPTION_FLAG;
            for (int negated = 0; negated <= flag && count < MOST_FORMS; negated++, count++) {
                struct form *form = &forms[count];
                *form = (struct form){option, from, .negated = negated};
                snprintf(form->name, sizeof form->name, "%s%s", negated ? "no-" : "", option->name);
                table[count] = (struct option){form->name, flag ? no_argument : required_argument,
                                               NULL, FIRST_CODE + count};
            }
        }
}

static const struct form *find_form(int code) {
    for (int i = 0; code && forms[i].option; i++)
        if (code == FIRST_CODE + i || code == cli_option_letter(forms[i].option))
            return &forms[i];
    return NULL;
}

const char *const cli_adjustable[CLI_ADJUSTMENTS] = {"range", "bands", "scale"};

static void apply(cli_run *run, const struct form *form, const char *argument) {
    const char *name = form->option->name, *command = run->command->name;
    const char *value = argument ? argument : form->negated ? "false" : "true";
    if (form->origin == RUN_OPTION) {
        run->skips = strcmp(name, "skip-unreadable") == 0 ? !form->negated : run->skips;
        run->memory_given |= strcmp(name, "memory") == 0 && strcmp(value, "auto") != 0;
        cli_check(run, efv_context_set(run->context, name, value));
    } else if (form->origin == SETTING) {
        size_t adjustment = 0;
        while (adjustment < CLI_ADJUSTMENTS && strcmp(name, cli_adjustable[adjustment]) != 0)
            adjustment++;
        if (adjustment < CLI_ADJUSTMENTS)
            run->adjustments[adjustment] = value;
        else if (!run->command->takes_settings)
            cli_fail(run, EFV_ERROR_USAGE,
                     "%s does not take --%s, because the model holds its settings", command,
                     form->name);
        if (strcmp(name, "recipe") == 0)
            run->recipe = value;
        if (strcmp(name, "network") == 0)
            run->network = value;
        run->settings_given |= adjustment == CLI_ADJUSTMENTS;
        cli_check(run, efv_settings_set(run->context, run->settings, name, value));
    } else if (!cli_takes(run->command, (cli_option)(form->option - own_options))) {
        if (form->option == &own_options[CLI_OUTPUT])
            cli_fail(run, EFV_ERROR_USAGE, "%s prints its result; to keep it, add > %s", command,
                     value);
        cli_fail(run, EFV_ERROR_USAGE, "%s does not take --%s", command, form->name);
    } else if (!*value) {
        cli_fail(run, EFV_ERROR_USAGE, "--%s is empty", name);
    }
}

_Noreturn static void refuse(cli_run *run, int code, const char *word) {
    const struct form *form = find_form(optopt);
    if (form)
        cli_fail(run, EFV_ERROR_USAGE, "--%s %s", form->name,
                 code == ':' ? "needs a value" : "takes no value");
    const char letter[] = {'-', (char)optopt, '\0'};
    cli_fail(run, EFV_ERROR_USAGE, "unknown option '%s'; see 'efv %s --help'",
             optopt ? letter : word, run->command->name);
}

static void check_operands(cli_run *run) {
    const cli_command *command = run->command;
    const bool needs_input =
        command->takes_inputs && !command->inputs_optional && !run->options[CLI_LIST];
    const bool lacks_operand = run->operand_count < command->operands + needs_input;
    if (!command->takes_inputs && run->operand_count > command->operands)
        cli_fail(run, EFV_ERROR_USAGE, "unexpected argument '%s'; usage: efv %s %s",
                 run->operands[command->operands], command->name, command->usage);
    if (lacks_operand || (cli_takes(command, CLI_OUTPUT) && !run->options[CLI_OUTPUT]))
        cli_fail(run, EFV_ERROR_USAGE, "%s is missing; usage: efv %s %s",
                 lacks_operand ? "an argument" : "-o", command->name, command->usage);
}

void cli_parse(cli_run *run, int count, char **arguments) {
    static const char short_forms[] = "-:o:k:qh";
    list_forms();
    /* The program's own options are read first, because --help and --mpi decide what a fault does.
     * The "-" keeps getopt from reordering the arguments, which the second pass does. */
    for (int code; (code = getopt_long(count, arguments, short_forms, table, NULL)) != -1;) {
        const struct form *form = find_form(code);
        if (form && form->origin == OWN)
            run->options[form->option - own_options] = form->negated ? NULL : optarg ?: "true";
    }
    if (run->options[CLI_HELP])
        return;

    cli_check(run, efv_settings_new(run->context, &run->settings));
    optind = 0;
    for (int code; (code = getopt_long(count, arguments, short_forms + 1, table, NULL)) != -1;) {
        const struct form *form = find_form(code);
        if (!form)
            refuse(run, code, arguments[optind - 1]);
        apply(run, form, optarg);
    }
    run->operands = arguments + optind;
    run->operand_count = (size_t)(count - optind);
    check_operands(run);
}

size_t cli_read_count(cli_run *run, cli_option option, size_t least, size_t absent) {
    const char *text = run->options[option];
    if (!text)
        return absent;
    const double number = cli_number(text);
    if (number != floor(number) || number < (double)least || number > 1e15)
        cli_fail(run, EFV_ERROR_USAGE, "%s: '%s' is not a whole number from %zu up",
                 own_options[option].name, text, least);
    return (size_t)number;
}
