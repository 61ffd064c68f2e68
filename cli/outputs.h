/* Checks on a command's outputs, made once its inputs are open and before the long work. */
#pragma once

#include "run.h"

/* Refuses outputs that are, under any name, a file that the run reads. */
efv_status cli_protect_inputs(cli_run *run, const char *const *outputs, size_t count);

/* Does that for one output, and makes sure that it can be written. The path may be NULL. */
efv_status cli_check_output(cli_run *run, const char *path);

/* A device or a pipe, such as /dev/stdout. */
bool cli_is_stream(const char *path);
/* Whether printing would mix text into this output. */
bool cli_is_stdout(const char *path);
