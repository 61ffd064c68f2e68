/* efv index */
#include <unistd.h>

#include "../cli.h"

/* With --skip-unreadable, the library goes on by itself and the run succeeds. */
void cli_index(cli_run *run) {
    const char *path = run->options[CLI_OUTPUT];
    cli_load_model(run, run->options[CLI_VOCABULARY]);
    cli_open_inputs(run, false);
    cli_check_output(run, path);
    cli_check(run, efv_context_save_to(run->context, path));
    efv_index *previous = NULL, *index;
    if (run->options[CLI_UPDATE] && access(path, F_OK) == 0)
        cli_check(run, efv_index_load(run->context, path, &previous));
    const efv_index_options options = {run->model, previous, run->skips ? NULL : cli_count_failure,
                                       run};
    cli_check(run, efv_index_build(run->context, run->settings, run->inputs, run->input_count,
                                   &options, &index));
    const efv_index_summary *made = efv_index_summarize(index);
    char changes[96] = "";
    if (previous)
        snprintf(changes, sizeof changes, ": %zu encoded, %zu kept, %zu forgotten", made->encoded,
                 made->count - made->encoded, made->forgotten);
    cli_notice("wrote %s, with %zu item%s%s", path, made->count, made->count == 1 ? "" : "s",
               changes);
    efv_index_free(previous);
    efv_index_free(index);
}

void cli_print_index_size(cli_run *run) {
    efv_index *index;
    if (efv_index_load(run->context, run->model_path, &index) != EFV_OK)
        return;
    printf("items      %zu\n", efv_index_summarize(index)->count);
    efv_index_free(index);
}
