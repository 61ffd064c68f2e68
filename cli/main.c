/* The efv program: sets up the process, runs one command and reports how it ended. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/team.h"
#include "console.h"
#include "help.h"
#include "options.h"
#include "resident.h"
#include "team.h"

static efv_context *interruptible;
static volatile sig_atomic_t caught_signal;

static void cancel(int number) {
    caught_signal = number;
    efv_context_cancel(interruptible, true); // NOLINT(bugprone-signal-handler): it is made for this
}

static void handle_signals(efv_context *context) {
    /* A closed pipe and a file size limit become errors of the write that meets them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    interruptible = context;
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < EFV_COUNT(endings); i++) {
        /* The same signal a second time ends the process at once. */
        struct sigaction old, action = {.sa_handler = cancel, .sa_flags = SA_RESETHAND};
        if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(endings[i], &action, NULL);
    }
}

static efv_status find_command(cli_run *run, const char *name) {
    for (size_t i = 0; (run->command = cli_command_at(i)); i++)
        if (strcmp(name, run->command->name) == 0)
            return EFV_OK;
    return EFV_FAIL(run->context, EFV_ERROR_USAGE, "unknown command '%s'; see 'efv --help'", name);
}

static efv_status help(cli_run *run, const char *topic) {
    if (!topic) {
        cli_print_overview();
    } else if (strcmp(topic, "settings") == 0) {
        cli_print_settings_help();
    } else {
        EFV_TRY(find_command(run, topic));
        cli_print_command_help(run->command);
    }
    return EFV_OK;
}

static efv_status dispatch(cli_run *run, int count, char **arguments) {
    if (count == 0)
        return EFV_FAIL(run->context, EFV_ERROR_USAGE, "a command is missing; see 'efv --help'");
    const char *name = arguments[0];
    if (strcmp(name, "--version") == 0) {
        cli_print_version(run->context);
        return EFV_OK;
    }
    if (strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0)
        return help(run, arguments[1]);

    EFV_TRY(find_command(run, name));
    const efv_status parsed = cli_parse(run, count, arguments);
    if (run->options[CLI_HELP])
        return help(run, name);
    if (run->options[CLI_MPI])
        EFV_TRY(cli_team_start(run));
    EFV_TRY(parsed);
    EFV_TRY(cli_team_configure(run));
    if (run->memory_given)
        cli_return_freed_memory();
    if (cli_leads(run) && !run->options[CLI_QUIET])
        cli_observe(run->context);
    cli_team_remind(run);
    EFV_TRY(run->command->run(run));
    if (run->memory_given)
        cli_confess_excess(run->context);
    return EFV_OK;
}

int main(int argc, char **argv) {
    setvbuf(stderr, NULL, _IOLBF, 0);
    cli_run run = {.context = efv_context_new()};
    if (!run.context) {
        cli_print_message("out of memory");
        return 1;
    }
    handle_signals(run.context);

    efv_status status = dispatch(&run, argc - 1, argv + 1);
    cli_clear_progress();
    fflush(stdout);
    if (status == EFV_OK)
        status = cli_check_stdout(run.context);
    if (status != EFV_OK && caught_signal) /* whatever call it broke into */
        status = EFV_FAIL(run.context, EFV_ERROR_CANCELLED, "cancelled");
    status = efv_team_finish(run.context, status);
    if (status != EFV_OK && cli_leads(&run) && *efv_context_message(run.context))
        cli_print_message(efv_context_message(run.context));
    cli_team_stop();

    /* Dying of the signal tells a shell to stop its script too. */
    if (status != EFV_OK && caught_signal)
        raise(caught_signal);
    efv_dataset_free(run.dataset);
    efv_model_free(run.model);
    efv_settings_free(run.settings);
    /* The context stays, because a signal may still come. */
    return status == EFV_OK ? 0 : status == EFV_ERROR_USAGE ? 2 : 1;
}
