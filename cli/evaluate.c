/* efv evaluate and efv crossval */
#include "console.h"
#include "inputs.h"
#include "io/file/text.h"
#include "options.h"
#include "outputs.h"
#include "results.h"
#include "team.h"

/* The library leaves out a path that is not UTF-8. */
static efv_status spell_out_paths(const cli_run *run, const json_t *mistakes) {
    for (size_t i = 0; i < json_array_size(mistakes); i++) {
        EFV_SCOPE(run->context);
        json_t *mistake = json_array_get(mistakes, i);
        const char *path = run->inputs[(size_t)cli_number(mistake, "index")].path;
        EFV_TRY(efv_as_utf8(run->context, path, &path));
        if (json_object_set_new(mistake, "path", json_string(path)) != 0)
            return EFV_OUT_OF_MEMORY(run->context);
    }
    return EFV_OK;
}

static efv_status show(cli_run *run, const char *text) {
    if (!cli_leads(run))
        return EFV_OK;
    EFV_JSON json = NULL;
    EFV_TRY(cli_parse_json(run->context, text, &json));
    const cli_results results = cli_view_results(json);
    EFV_TRY(spell_out_paths(run, results.mistakes));
    const char *report = run->options[CLI_REPORT];
    cli_clear_progress();
    /* The figures come first, so that they are not lost if the page cannot be written. */
    if (!report || !cli_is_stdout(report)) {
        if (run->options[CLI_JSON])
            EFV_TRY(cli_print_json(run->context, json));
        else
            cli_print_results(&results);
    }
    return report ? cli_write_report(run, &results) : EFV_OK;
}

efv_status cli_evaluate(cli_run *run) {
    EFV_TRY(cli_load_classifier(run, run->operands[0]));
    EFV_TRY(cli_open_data(run, run->operands[1]));
    EFV_TRY(cli_check_output(run, run->options[CLI_REPORT]));
    EFV_FREED char *text = NULL;
    CLI_TRY_TOGETHER(run, efv_evaluate(run->context, run->model, run->dataset, &text));
    return show(run, text);
}

efv_status cli_crossval(cli_run *run) {
    size_t folds = 0;
    EFV_TRY(cli_read_count(run, CLI_FOLDS, 2, &folds));
    EFV_TRY(cli_load_model(run, run->options[CLI_VOCABULARY]));
    EFV_TRY(cli_open_data(run, run->operands[0]));
    EFV_TRY(cli_check_output(run, run->options[CLI_REPORT]));
    EFV_FREED char *text = NULL;
    CLI_TRY_TOGETHER(
        run, efv_crossval(run->context, run->settings, run->model, run->dataset, folds, &text));
    return show(run, text);
}
