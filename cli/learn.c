/* The commands that write a model: train, fit and import. */
#include "cli.h"

static void prepare_output(cli_run *run) {
    cli_check_output(run, run->options[CLI_OUTPUT]);
    cli_check(run, efv_context_save_to(run->context, run->options[CLI_OUTPUT]));
}

/* Naming the classes shows at once if DATA was the wrong level of folders. */
static void announce_classes(const char *path, const efv_model *model) {
    enum { MOST_NAMED = 8 };
    if (efv_model_is_anomaly(model)) {
        cli_notice("wrote %s, which calls an image anomalous from a score of 1", path);
        return;
    }
    const size_t count = efv_model_class_count(model);
    char names[CLI_MESSAGE_SIZE / 2] = "";
    for (size_t i = 0; i < MIN(count, MOST_NAMED); i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? ", " : "",
                 efv_model_class_name(model, i));
    cli_notice("wrote %s, with %zu classes: %s%s", path, count, names,
               count > MOST_NAMED ? ", ..." : "");
}

static void announce_choice(cli_run *run, const efv_model *model) {
    char *json, choice[CLI_MESSAGE_SIZE / 2];
    cli_check(run, efv_model_describe(run->context, model, &json));
    json_t *description = json_loads(json, 0, NULL);
    if (cli_describe_choice(description, choice, sizeof choice))
        cli_notice("chose %s", choice);
    json_decref(description);
    efv_free(json);
}

void cli_train(cli_run *run) {
    cli_load_model(run, run->options[CLI_VOCABULARY]);
    cli_open_data(run, run->operands[0]);
    prepare_output(run);
    efv_model *model;
    CLI_TOGETHER(run, efv_train(run->context, run->settings, run->model, run->dataset, &model));
    announce_choice(run, model);
    announce_classes(run->options[CLI_OUTPUT], model);
    efv_model_free(model);
}

void cli_fit(cli_run *run) {
    cli_load_model(run, run->options[CLI_VOCABULARY]);
    cli_open_inputs(run, false);
    prepare_output(run);
    efv_model *model;
    CLI_TOGETHER(run, run->model ? efv_reduce(run->context, run->settings, run->model, run->inputs,
                                              run->input_count, &model)
                                 : efv_fit(run->context, run->settings, run->inputs,
                                           run->input_count, &model));
    efv_model_free(model);
}

void cli_import(cli_run *run) {
    cli_check_output(run, run->options[CLI_OUTPUT]);
    cli_check(run, efv_import_file(run->context, run->settings, run->operands[0], &run->model));
    cli_check(run, efv_model_save(run->context, run->model, run->options[CLI_OUTPUT]));
}
