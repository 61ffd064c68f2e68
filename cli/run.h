/* One run of the program: its command, its arguments and what it has opened. */
#pragma once

#include "base/memory.h"

/* The program's own options. Settings and run options are listed by the library. */
typedef enum cli_option {
    CLI_OUTPUT,
    CLI_VOCABULARY,
    CLI_LIST,
    CLI_SPLIT,
    CLI_GROUPS,
    CLI_BOXES,
    CLI_MASK,
    CLI_FOLDS,
    CLI_TOP,
    CLI_FORMAT,
    CLI_CHANNEL,
    CLI_CLASS,
    CLI_JSON,
    CLI_REPORT,
    CLI_MPI,
    CLI_QUIET,
    CLI_HELP,
    CLI_OPTION_COUNT
} cli_option;

#define CLI_TAKES(option) (1u << (option))

typedef struct cli_run cli_run;

typedef struct cli_command {
    const char *name, *usage, *summary, *details, *example;
    efv_status (*run)(cli_run *run);
    unsigned options;  /* CLI_TAKES of each; where CLI_OUTPUT is taken, it is required */
    unsigned operands; /* how many come first and are required */
    bool takes_inputs, takes_settings;
} cli_command;

struct cli_run {
    efv_context *context;
    const cli_command *command;
    const char *options[CLI_OPTION_COUNT]; /* NULL where not given, and for flags that are off */
    char **operands;
    size_t operand_count;
    efv_settings *settings;
    const char *recipe; /* as given, or NULL */
    bool settings_given, threads_given, memory_given, checkpoint_given;

    efv_model *model; /* the MODEL operand or --vocabulary */
    const char *model_path;
    efv_dataset *dataset;
    bool labelled;
    efv_input *inputs; /* the data set's, with --mask applied */
    size_t input_count;
};

/* In a team only rank 0 writes and prints. */
static inline bool cli_leads(const cli_run *run) { return run->context->team.rank == 0; }

/* NULL past the end. */
const cli_command *cli_command_at(size_t index);

efv_status cli_train(cli_run *run);
efv_status cli_fit(cli_run *run);
efv_status cli_import(cli_run *run);
efv_status cli_predict(cli_run *run);
efv_status cli_encode(cli_run *run);
efv_status cli_evaluate(cli_run *run);
efv_status cli_crossval(cli_run *run);
efv_status cli_extract(cli_run *run);
efv_status cli_explain(cli_run *run);
efv_status cli_info(cli_run *run);
