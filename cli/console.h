/* Standard error, which carries progress and messages, and the state of standard output. */
#pragma once

#include "base/context.h"

/* Shows the context's notices and, on a terminal, its progress. */
void cli_observe(efv_context *context);

/* Takes the progress line off the screen before other text is written. */
void cli_clear_progress(void);

void cli_print_message(const char *text);

/* Fails if standard output has. The message is empty if the reader just left, as head does. */
efv_status cli_check_stdout(efv_context *context);
