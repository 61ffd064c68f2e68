/* Opening what a command reads, into the run. */
#pragma once

#include "run.h"

/* Does nothing with a NULL path. */
efv_status cli_load_model(cli_run *run, const char *path);
/* The same for a model that must have classes. */
efv_status cli_load_classifier(cli_run *run, const char *path);

/* A DATA operand. */
efv_status cli_open_data(cli_run *run, const char *path);

/* The INPUT operands and --list. A lone manifest, or VOC root with --split, brings its labels, and
 * with `want_labels` so does a lone folder of class folders. */
efv_status cli_open_inputs(cli_run *run, bool want_labels);

/* Ends a command that went on past bad inputs, each of which it has already named. */
efv_status cli_report_failures(cli_run *run, size_t failures);
