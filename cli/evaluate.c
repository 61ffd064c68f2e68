/* efv evaluate and efv crossval */
#include "cli.h"

static void print_json(cli_run *run, const efv_evaluation *results) {
    char *json;
    cli_check(run, efv_evaluation_to_json(run->context, results, &json));
    puts(json);
    efv_free(json);
}

/* A number that is undefined leaves its cell empty. */
static void put_number(FILE *file, float number) {
    if (!isnan(number))
        fprintf(file, "%.9g", number);
    fputc(',', file);
}

static void put_cell(FILE *file, const char *text, const char *guard, char end) {
    cli_put_csv(file, text, guard);
    fputc(end, file);
}

static void put_predictions(FILE *file, const cli_run *run, const efv_evaluation *results) {
    (void)run;
    fputs("path,truth,predicted,score,probability,truth_probability,correct,rejected,fold,group\n",
          file);
    for (size_t i = 0; i < results->count; i++) {
        const efv_held_out_answer *answer = &results->answers[i];
        put_cell(file, answer->path, "./", ',');
        put_cell(file, answer->truth, "'", ',');
        put_cell(file, answer->predicted, "'", ',');
        put_number(file, answer->score);
        put_number(file, answer->probability);
        put_number(file, answer->truth_probability);
        fprintf(file, "%d,%d,", answer->correct, answer->rejected);
        put_cell(file, results->folds[answer->fold].name, "'", ',');
        put_cell(file, answer->group, "'", '\n');
    }
}

/* Does nothing with a NULL path. */
static void write_text(cli_run *run, const char *path, const efv_evaluation *results,
                       void (*put)(FILE *, const cli_run *, const efv_evaluation *)) {
    if (!path || run->rank != 0)
        return;
    char *text = NULL;
    size_t size;
    FILE *file = cli_need(open_memstream(&text, &size));
    put(file, run, results);
    cli_write_memstream(run, path, file, &text, &size);
}

static void show(cli_run *run, efv_evaluation *results) {
    const char *report = run->options[CLI_REPORT], *predictions = run->options[CLI_PREDICTIONS];
    const bool prints = run->rank == 0 && !(report && cli_is_stdout(report)) &&
                        !(predictions && cli_is_stdout(predictions));
    cli_clear_progress();
    /* The figures come first, so that they are not lost if a file cannot be written. */
    if (prints && run->options[CLI_JSON])
        print_json(run, results);
    else if (prints)
        cli_print_results(results);
    write_text(run, predictions, results, put_predictions);
    write_text(run, report, results, cli_put_report);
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
    const char *report = run->options[CLI_REPORT], *predictions = run->options[CLI_PREDICTIONS];
    if (report && predictions && strcmp(report, predictions) == 0)
        cli_fail(run, EFV_ERROR_USAGE, "--report and --predictions need different files");
    cli_open_data(run, run->operands[0]);
    cli_check_output(run, report);
    cli_check_output(run, predictions);
    efv_evaluation *results;
    CLI_TOGETHER(run, efv_measure_folds(run->context, run->settings, run->model, run->dataset,
                                        folds, &results));
    show(run, results);
}
