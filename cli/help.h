/* Help and version texts, on standard output. */
#pragma once

#include "run.h"

void cli_print_overview(void);
void cli_print_command_help(const cli_command *command);
void cli_print_settings_help(void);
void cli_print_version(const efv_context *context);
