/* efv predict: rows of CSV, or a line of JSON, for each input. */
#include <unistd.h>

#include "cli.h"

static void print_header(const cli_run *run) {
    static bool printed;
    if (!printed)
        printf("path,label,score%s%s\n", run->options[CLI_PROBABILITIES] ? ",probability" : "",
               run->options[CLI_FAMILIARITY] ? ",familiarity" : "");
    printed = true;
}

/* A failed input has no prediction, and its cells are empty. */
static void print_row(const cli_run *run, const char *name, const efv_prediction *prediction) {
    const efv_prediction p = prediction ? *prediction : (efv_prediction){0};
    cli_put_csv(stdout, name, "./");
    putchar(',');
    cli_put_csv(stdout, p.label ?: "", "'");
    printf(prediction ? ",%.9g" : ",", p.score);
    if (run->options[CLI_PROBABILITIES])
        printf(prediction ? ",%.9g" : ",", p.probability);
    if (run->options[CLI_FAMILIARITY])
        printf(prediction ? ",%.9g" : ",", p.familiarity);
    putchar('\n');
}

static void print_csv(const cli_run *run, const char *name, const efv_prediction *predictions,
                      size_t count) {
    print_header(run);
    /* An input that failed gets as many rows as the others, so that they stay aligned. */
    const size_t rows = count ?: MIN(MAX(run->top, 1), efv_model_class_count(run->model));
    for (size_t i = 0; i < rows; i++)
        print_row(run, name, count ? &predictions[i] : NULL);
}

static void print_member(const char *key, double number) {
    printf(isfinite(number) ? ", \"%s\": %.9g" : ", \"%s\": null", key, number);
}

static void print_class(const cli_run *run, const efv_prediction *prediction) {
    fputs("\"label\": ", stdout);
    cli_put_json(stdout, prediction->label);
    print_member("score", prediction->score);
    if (efv_model_is_calibrated(run->model))
        print_member("probability", prediction->probability);
}

static void print_json(const cli_run *run, const char *name, const efv_prediction *predictions,
                       size_t count, const char *failure) {
    const efv_prediction best = count ? predictions[0] : (efv_prediction){NULL, 0, NAN, NAN, NAN};
    fputs("{\"path\": ", stdout);
    cli_put_json(stdout, name);
    fputs(", ", stdout);
    print_class(run, &best);
    if (!isnan(efv_model_reject_rate(run->model)))
        print_member("familiarity", best.familiarity);
    if (run->top || efv_model_is_multilabel(run->model)) {
        fputs(", \"classes\": [", stdout);
        for (size_t i = 0; best.label && i < count; i++) {
            fputs(i ? ", {" : "{", stdout);
            print_class(run, &predictions[i]);
            putchar('}');
        }
        putchar(']');
    }
    if (failure) {
        fputs(", \"error\": ", stdout);
        cli_put_json(stdout, failure);
    }
    puts("}");
}

static bool print_answer(void *user, size_t index, const efv_prediction *predictions, size_t count,
                         const char *failure) {
    cli_run *run = user;
    if (failure)
        cli_count_failure(run, index, failure);
    if (isatty(STDOUT_FILENO))
        cli_clear_progress();
    char *name = cli_name_of(&run->inputs[index]);
    if (run->options[CLI_JSON])
        print_json(run, name, predictions, count, failure);
    else
        print_csv(run, name, predictions, count);
    free(name);
    if (cli_lists_stdin(run))
        fflush(stdout);
    return !cli_stdout_fault();
}

static void answer_inputs(cli_run *run) {
    CLI_TOGETHER(run, efv_predict_each(run->context, run->model, run->inputs, run->input_count,
                                       run->top, print_answer, run));
    cli_clear_progress();
}

void cli_predict(cli_run *run) {
    run->top = cli_read_count(run, CLI_TOP, 1, 0);
    cli_load_classifier(run, run->operands[0]);
    if (run->top > 1 && efv_model_is_anomaly(run->model))
        cli_fail(run, EFV_ERROR_USAGE, "an anomaly model has one score; leave out --top");
    if (run->options[CLI_PROBABILITIES])
        cli_check(run, efv_probabilities(run->context, run->model, NULL, 0, NULL));
    if (run->options[CLI_FAMILIARITY] && isnan(efv_model_reject_rate(run->model)))
        cli_fail(run, EFV_ERROR_INPUT,
                 "%s measures no familiarity; train it with --reject RATE, where a rate of 0 "
                 "rejects nothing",
                 run->model_path);
    /* The other end of a pipe may wait for the header before it writes a line. */
    if (cli_lists_stdin(run) && !run->options[CLI_JSON]) {
        print_header(run);
        fflush(stdout);
    }
    cli_take_inputs_as_they_come(run, answer_inputs);
}
