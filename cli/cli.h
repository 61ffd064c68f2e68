/* What the files of the efv program share. It sees the library only through efv/efv.h.
 * A failure ends the process where it happens, so commands neither return a status nor clean up. */
#pragma once

#include <efv/efv.h>
#include <jansson.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define CLI_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* The program's own options. Settings and run options are listed by the library. */
typedef enum cli_option {
    CLI_OUTPUT,
    CLI_VOCABULARY,
    CLI_LIST,
    CLI_SPLIT,
    CLI_GROUPS,
    CLI_REGIONS,
    CLI_BOXES, /* from here to CLI_MULTILABEL, only "efv help data" explains them */
    CLI_PATH_COLUMN,
    CLI_LABEL_COLUMN,
    CLI_GROUP_COLUMN,
    CLI_LABEL_SEPARATOR,
    CLI_MULTILABEL,
    CLI_MASK,
    CLI_UPDATE,
    CLI_DUPLICATES,
    CLI_FOLDS,
    CLI_TOP,
    CLI_PROBABILITIES,
    CLI_FAMILIARITY,
    CLI_FORMAT,
    CLI_CHANNEL,
    CLI_CLASS,
    CLI_WINDOW,
    CLI_STRIDE,
    CLI_EXACT,
    CLI_JSON,
    CLI_REPORT,
    CLI_PREDICTIONS,
    CLI_MPI,
    CLI_QUIET,
    CLI_HELP,
    CLI_OPTION_COUNT
} cli_option;

#define CLI_TAKES(option) (1u << (option))
_Static_assert(CLI_OPTION_COUNT <= 32, "CLI_TAKES needs a wider type");

typedef struct cli_run cli_run;

/* The settings that efv_model_set can change, which commands that apply a model also take. */
enum { CLI_ADJUSTMENTS = 3 };
extern const char *const cli_adjustable[CLI_ADJUSTMENTS];

typedef struct cli_command {
    const char *name, *usage, *summary, *details, *example;
    void (*run)(cli_run *run);
    unsigned options;  /* CLI_TAKES of each; where CLI_OUTPUT is taken, it is required */
    unsigned operands; /* how many come first and are required */
    bool takes_inputs, takes_settings;
    bool inputs_optional;
} cli_command;

struct cli_run {
    efv_context *context;
    const cli_command *command;
    const char *options[CLI_OPTION_COUNT]; /* NULL where not given, and for flags that are off */
    char **operands;
    size_t operand_count;
    efv_settings *settings;
    const char *recipe, *network;             /* as given, or NULL */
    const char *adjustments[CLI_ADJUSTMENTS]; /* values, or NULL */
    bool settings_given, memory_given, skips; /* the last is --skip-unreadable */
    size_t top;                               /* --top, or 0 */

    size_t rank, ranks;           /* both 0 without --mpi; only rank 0 writes and prints */
    volatile sig_atomic_t signal; /* the one that has cancelled the run, or 0 */

    efv_model *model; /* the MODEL operand or --vocabulary */
    const char *model_path;
    efv_dataset *dataset;
    bool labelled;
    const efv_input *inputs;
    size_t input_count, failures;
};

extern const cli_command cli_commands[]; /* the last has no name */

void cli_train(cli_run *run);
void cli_fit(cli_run *run);
void cli_import(cli_run *run);
void cli_predict(cli_run *run);
void cli_encode(cli_run *run);
void cli_evaluate(cli_run *run);
void cli_crossval(cli_run *run);
void cli_extract(cli_run *run);
void cli_explain(cli_run *run);
void cli_map(cli_run *run);
void cli_index(cli_run *run);
void cli_search(cli_run *run);
void cli_info(cli_run *run);

/* run.c ---------------------------------------------------------------------------------------- */
/* Joins the team if --mpi asks for that and it has not been done. */
void cli_join(cli_run *run);

/* These end the run for a failure of this process, and tell the rest of the team. */
__attribute__((format(printf, 3, 4))) _Noreturn void cli_fail(cli_run *run, efv_status status,
                                                              const char *format, ...);
void cli_check(cli_run *run, efv_status status);

/* These end it with a status that the whole team already has. */
_Noreturn void cli_end(cli_run *run, efv_status status);
void cli_end_on_failure(cli_run *run, efv_status status);

/* Runs a job that the team shares, once every rank is ready for it. */
#define CLI_TOGETHER(run, job)                                                                     \
    (cli_end_on_failure(run, efv_context_agree((run)->context, EFV_OK, NULL)),                     \
     cli_end_on_failure(run, job))

/* An efv_failure_handler that names the input and goes on. The run fails at its end. */
bool cli_count_failure(void *run, size_t index, const char *message);

/* These exit for lack of memory. The first is malloc, and the second returns its argument. */
void *cli_allocate(size_t size);
void *cli_need(void *memory);

/* options.c ------------------------------------------------------------------------------------ */
/* NULL past the end, like efv_setting and efv_run_option. */
const efv_option *cli_own_option(size_t index);
/* The one-letter form of an option, or 0. */
char cli_option_letter(const efv_option *option);
bool cli_takes(const cli_command *command, cli_option option);

/* Reads what follows the command's name, which is arguments[0]. --help overrides any fault. */
void cli_parse(cli_run *run, int count, char **arguments);

/* The value of an option that is a whole number from `least` up, or `absent` without one. */
size_t cli_read_count(cli_run *run, cli_option option, size_t least, size_t absent);

/* help.c --------------------------------------------------------------------------------------- */
void cli_print_overview(void);
void cli_print_command_help(cli_run *run, const cli_command *command);
void cli_print_data_help(void);
void cli_print_settings_help(cli_run *run);
void cli_print_recipes_help(cli_run *run);
void cli_print_version(const efv_context *context);

/* inputs.c ------------------------------------------------------------------------------------- */
/* Does nothing with a NULL path. */
void cli_load_model(cli_run *run, const char *path);
/* The same for a model that must have classes. */
void cli_load_classifier(cli_run *run, const char *path);

/* A DATA operand. */
void cli_open_data(cli_run *run, const char *path);
/* The INPUT operands and --list. With `want_labels`, a lone data set brings its labels. */
void cli_open_inputs(cli_run *run, bool want_labels);
/* Calls `work` with those inputs in the run. For --list - it does so whenever lines have arrived,
 * and leaves the count of all inputs. */
void cli_take_inputs_as_they_come(cli_run *run, void (*work)(cli_run *run));
bool cli_lists_stdin(const cli_run *run);
/* The length of the leading folders that all inputs share, within their first `most` bytes. */
size_t cli_shared_folder(const cli_run *run, size_t most);
/* Set N of a file that holds many is FILE#N. The name is for free(). */
char *cli_name_of(const efv_input *input);

/* outputs.c ------------------------------------------------------------------------------------ */
/* Refuses outputs that are, under any name, a file that the run reads. */
void cli_protect_inputs(cli_run *run, const char *const *outputs, size_t count);

/* Does that for one output, and makes sure that it can be written. The path may be NULL. */
void cli_check_output(cli_run *run, const char *path);

/* Closes what open_memstream gave for `text` and `size`, and writes that to a file. */
void cli_write_memstream(cli_run *run, const char *path, FILE *stream, char **text,
                         const size_t *size);

/* Whether printing would mix text into this output. */
bool cli_is_stdout(const char *path);

/* results.c ------------------------------------------------------------------------------------ */
void cli_print_results(const efv_evaluation *results);

const char *cli_metric_title(const efv_evaluation *results);
/* How often inputs of one class were taken for another; 0 if there is no confusion matrix. */
size_t cli_confusion(const efv_evaluation *results, size_t truth, size_t predicted);
/* The class that this one was most often mistaken for, or itself if it never was. */
size_t cli_most_confused(const efv_evaluation *results, size_t truth);

typedef struct cli_percentage {
    char text[16];
} cli_percentage;

/* A fraction as "87.5%", or "-" for NaN. */
cli_percentage cli_percent(double fraction);

/* Whether the model was trained with --balance. */
bool cli_is_balanced(const efv_evaluation *results);
/* Whether a table has room for this threshold. */
bool cli_is_round_threshold(double threshold);
/* A sentence on what raises an alarm. Names pass through `put`. */
void cli_put_alarm_rule(FILE *file, const efv_probability_figures *figures,
                        void (*put)(FILE *, const char *));
/* The settings of part of a recipe that differ from their defaults, as "name value, ...". */
void cli_put_settings(FILE *file, const json_t *settings, void (*put)(FILE *, const char *));

/* report.c ------------------------------------------------------------------------------------- */
void cli_put_report(FILE *page, const cli_run *run, const efv_evaluation *results);

/* report_charts.c and report_pictures.c: sections of that page, which may be left empty ----------
 */
void cli_put_precision_curves(FILE *page, const efv_evaluation *results);
void cli_put_probability_charts(FILE *page, const efv_evaluation *results);
void cli_put_mistakes(FILE *page, const cli_run *run, const efv_evaluation *results);
void cli_put_duplicates(FILE *page, const cli_run *run, const efv_evaluation *results);

/* info.c --------------------------------------------------------------------------------------- */
/* The value of a setting in part of a recipe; NULL if it is absent or the default. */
const json_t *cli_changed_setting(const json_t *settings, const efv_option *setting);
/* Writes that value, passing text through `put`. */
void cli_put_setting(FILE *file, const json_t *value, void (*put)(FILE *, const char *));

/* Words what training chose by validation, from efv_model_describe. False if it chose nothing. */
bool cli_describe_choice(const json_t *description, char *text, size_t size);

/* search/index.c ------------------------------------------------------------------------------- */
/* A line for efv info, if its model lies in an index. */
void cli_print_index_size(cli_run *run);

/* console.c ------------------------------------------------------------------------------------ */
enum { CLI_MESSAGE_SIZE = 2048 };

/* From now on shows notices, the context's too, and on a terminal its progress. */
void cli_observe(efv_context *context);

/* Takes the progress line off the screen before other text is written. */
void cli_clear_progress(void);

void cli_print_message(const char *text);
__attribute__((format(printf, 1, 2))) void cli_notice(const char *format, ...);

/* Why writing to standard output has failed, or NULL. It is empty if the reader just left, as head
 * does. Call it right after writing, while errno still tells. */
const char *cli_stdout_fault(void);

/* text.c --------------------------------------------------------------------------------------- */
void cli_put_text(FILE *file, const char *text);
/* How many characters cli_put_text writes. */
int cli_text_width(const char *text);
/* Left-aligned in a column. */
void cli_put_padded(FILE *file, const char *text, int width);

void cli_put_html(FILE *file, const char *text);
/* The user's `text` between two pieces of our markup. */
void cli_put_between(FILE *file, const char *before, const char *text, const char *after);

/* A field that a spreadsheet would take for a formula gets `guard` in front. */
void cli_put_csv(FILE *file, const char *text, const char *guard);

void cli_put_json(FILE *file, const char *text); /* in quotes, or null for NULL */

/* NaN unless the whole text is a number. */
double cli_number(const char *text);

bool cli_ends_with(const char *text, const char *ending); /* in either case */
