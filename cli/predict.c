/* efv predict */
#include <unistd.h>

#include "console.h"
#include "inputs.h"
#include "options.h"
#include "rows.h"
#include "text.h"

typedef struct prediction {
    const cli_run *run;
    size_t top; /* 0 for the predicted classes */
    size_t *ranking;
    bool on_terminal;
} prediction;

static efv_status print_rows(efv_context *context, void *user, size_t index, const float *scores) {
    const prediction *job = user;
    const efv_model *model = job->run->model;
    if (job->on_terminal)
        cli_clear_progress();
    if (index == 0)
        puts("path,label,score");
    const size_t predicted = scores ? efv_rank(model, scores, job->ranking) : 1;
    for (size_t i = 0; i < (job->top ? job->top : predicted); i++) {
        cli_put_csv(stdout, job->run->inputs[index].path, "./");
        putchar(',');
        if (scores) {
            cli_put_csv(stdout, efv_model_class_name(model, job->ranking[i]), "'");
            printf(",%.9g\n", scores[job->ranking[i]]);
        } else {
            puts(",");
        }
    }
    return cli_check_stdout(context);
}

efv_status cli_predict(cli_run *run) {
    EFV_SCOPE(run->context);
    prediction job = {.run = run, .on_terminal = isatty(STDOUT_FILENO)};
    EFV_TRY(cli_read_count(run, CLI_TOP, 1, &job.top));
    EFV_TRY(cli_load_classifier(run, run->operands[0]));
    EFV_TRY(cli_open_inputs(run, false));
    const size_t classes = efv_model_class_count(run->model);
    job.top = EFV_MIN(job.top, classes);
    EFV_SCRATCH(run->context, job.ranking, classes);
    size_t failures;
    EFV_TRY(cli_stream_rows(run, efv_score_each, print_rows, &job, &failures));
    fflush(stdout);
    EFV_TRY(cli_check_stdout(run->context));
    return cli_report_failures(run, failures);
}
