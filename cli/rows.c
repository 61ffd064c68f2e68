#include "rows.h"

#include "console.h"
#include "team.h"

typedef struct stream {
    efv_context *context;
    cli_row_sink *sink;
    void *user;
    efv_status status;
    size_t failures;
} stream;

static bool pass_on(void *user, size_t index, const float *values, const char *failure) {
    stream *rows = user;
    if (!values) {
        cli_print_message(failure);
        rows->failures++;
    }
    rows->status = rows->sink(rows->context, rows->user, index, values);
    return rows->status == EFV_OK;
}

efv_status cli_stream_rows(cli_run *run, cli_row_source *source, cli_row_sink *sink, void *user,
                           size_t *failures) {
    EFV_TRY(cli_team_ready(run));
    efv_context writer = {.threads = 1, .team.size = 1, .parent = run->context};
    stream rows = {.context = &writer, .sink = sink, .user = user};
    const efv_status status = cli_team_result(
        run, source(run->context, run->model, run->inputs, run->input_count, pass_on, &rows));
    efv_scratch_free(&writer);
    *failures = rows.failures;
    return rows.status == EFV_OK ? status
                                 : EFV_FAIL(run->context, rows.status, "%s", writer.message);
}
