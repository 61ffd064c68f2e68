/* Streaming one row for each input, as predict and encode do. */
#pragma once

#include "run.h"

typedef efv_status cli_row_source(efv_context *context, const efv_model *model,
                                  const efv_input *inputs, size_t count, efv_row_writer *write,
                                  void *user);

/* `values` is NULL for an input that failed. The run's context is busy, so this gets another. */
typedef efv_status cli_row_sink(efv_context *context, void *user, size_t index,
                                const float *values);

/* Names each input that fails, and counts them. */
efv_status cli_stream_rows(cli_run *run, cli_row_source *source, cli_row_sink *sink, void *user,
                           size_t *failures);
