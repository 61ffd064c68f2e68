/* How a run joins its team, fails and ends. */
#include <stdarg.h>

#include "cli.h"

void cli_join(cli_run *run) {
    if (run->options[CLI_MPI] && !run->ranks)
        cli_end_on_failure(run, efv_context_join_mpi(run->context, &run->rank, &run->ranks));
}

void cli_end(cli_run *run, efv_status status) {
    const char *message = efv_context_message(run->context);
    if (run->signal) /* it may have broken into a call, which then gave another reason */
        message = "cancelled";
    else if (status == EFV_ERROR_CANCELLED && cli_stdout_fault())
        message = cli_stdout_fault();
    cli_clear_progress();
    fflush(stdout);
    if (status != EFV_OK && run->rank == 0 && *message)
        cli_print_message(message);
    if (run->ranks)
        efv_context_leave_mpi(run->context);
    if (status == EFV_OK)
        exit(0);
    if (run->signal) /* dying of it tells a shell to stop its script too */
        raise(run->signal);
    _Exit(status == EFV_ERROR_USAGE ? 2 : 1); /* nothing was released, so no leak check is due */
}

void cli_end_on_failure(cli_run *run, efv_status status) {
    if (status != EFV_OK)
        cli_end(run, status);
}

void cli_fail(cli_run *run, efv_status status, const char *format, ...) {
    char message[CLI_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    cli_join(run); /* even after a wrong option, so that a team reports it only once */
    cli_end(run, efv_context_agree(run->context, status, message));
}

void cli_check(cli_run *run, efv_status status) {
    if (status != EFV_OK)
        cli_fail(run, status, "%s", efv_context_message(run->context));
}

bool cli_count_failure(void *run, size_t index, const char *message) {
    (void)index;
    cli_print_message(message);
    ((cli_run *)run)->failures++;
    return true;
}

void *cli_need(void *memory) {
    if (memory)
        return memory;
    cli_print_message("out of memory");
    exit(1);
}

void *cli_allocate(size_t size) { return cli_need(malloc(size)); }
