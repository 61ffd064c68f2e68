/* efv evaluate and efv crossval */
#include "cli.h"

static void print_json(cli_run *run, const efv_evaluation *results) {
    char *json;
    cli_check(run, efv_evaluation_to_json(run->context, results, &json));
    puts(json);
    efv_free(json);
}

static void show(cli_run *run, efv_evaluation *results) {
    const char *report = run->options[CLI_REPORT];
    const bool prints = run->rank == 0 && !(report && cli_is_stdout(report));
    cli_clear_progress();
    /* The figures come first, so that they are not lost if the page cannot be written. */
    if (prints && run->options[CLI_JSON])
        print_json(run, results);
    else if (prints)
        cli_print_results(results);
    if (run->rank == 0 && report)
        cli_write_report(run, results);
    efv_evaluation_free(results);
}

void cli_evaluate(cli_run *run) {
    cli_load_classifier(run, run->operands[0]);
    cli_open_data(run, run->operands[1]);
    cli_check_output(run, run->options[CLI_REPORT]);
    efv_evaluation *results;
    CLI_TOGETHER(run, efv_measure(run->context, run->model, run->dataset, &results));
    show(run, results);
}

void cli_crossval(cli_run *run) {
    const size_t folds = cli_read_count(run, CLI_FOLDS, 2, 0);
    cli_load_model(run, run->options[CLI_VOCABULARY]);
    cli_open_data(run, run->operands[0]);
    cli_check_output(run, run->options[CLI_REPORT]);
    efv_evaluation *results;
    CLI_TOGETHER(run, efv_measure_folds(run->context, run->settings, run->model, run->dataset,
                                        folds, &results));
    show(run, results);
}
