/* The command line. */
#pragma once

#include "run.h"

/* NULL past the end, like efv_setting and efv_run_option. */
const efv_option *cli_own_option(size_t index);
/* The one-letter form of an option, or 0. */
char cli_option_letter(const efv_option *option);
bool cli_takes(const cli_command *command, cli_option option);

/* Reads what follows the command's name, which is arguments[0]. After a fault the program's own
 * options are still all read, so that a team can form and report it once. */
efv_status cli_parse(cli_run *run, int count, char **arguments);

/* A whole number from `least` up. `value` is left alone if the option was not given. */
efv_status cli_read_count(cli_run *run, cli_option option, size_t least, size_t *value);
