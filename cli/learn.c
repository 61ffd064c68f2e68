/* The commands that write a model: train, fit and import. */
#include <stdio.h>
#include <string.h>

#include "inputs.h"
#include "outputs.h"
#include "team.h"

static efv_status prepare(cli_run *run) {
    const char *output = run->options[CLI_OUTPUT];
    EFV_TRY(cli_check_output(run, output));
    return efv_context_save_to(run->context, output);
}

/* The new model takes the place of the vocabulary, if there was one. */
static efv_status save(cli_run *run, efv_model *model) {
    efv_model_free(run->model);
    run->model = model;
    return EFV_OK;
}

/* Naming the classes shows at once if DATA was the wrong level of folders. */
static void announce_classes(const cli_run *run) {
    enum { MOST_NAMED = 8 };
    const size_t count = efv_model_class_count(run->model);
    char names[EFV_MESSAGE_SIZE / 2] = "";
    for (size_t i = 0; i < EFV_MIN(count, MOST_NAMED); i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? ", " : "",
                 efv_model_class_name(run->model, i));
    efv_notice(run->context, "wrote %s, with %zu classes: %s%s", run->options[CLI_OUTPUT], count,
               names, count > MOST_NAMED ? ", ..." : "");
}

efv_status cli_train(cli_run *run) {
    EFV_TRY(cli_load_model(run, run->options[CLI_VOCABULARY]));
    EFV_TRY(cli_open_data(run, run->operands[0]));
    EFV_TRY(prepare(run));
    efv_model *model;
    CLI_TRY_TOGETHER(run, efv_train(run->context, run->settings, run->model, run->dataset, &model));
    EFV_TRY(save(run, model));
    announce_classes(run);
    return EFV_OK;
}

efv_status cli_fit(cli_run *run) {
    EFV_TRY(cli_open_inputs(run, false));
    EFV_TRY(prepare(run));
    efv_model *model;
    CLI_TRY_TOGETHER(run,
                     efv_fit(run->context, run->settings, run->inputs, run->input_count, &model));
    return save(run, model);
}

efv_status cli_import(cli_run *run) {
    EFV_TRY(cli_check_output(run, run->options[CLI_OUTPUT]));
    efv_model *model;
    EFV_TRY(efv_import_file(run->context, run->settings, run->operands[0], &model));
    EFV_TRY(save(run, model));
    return efv_model_save(run->context, model, run->options[CLI_OUTPUT]);
}
