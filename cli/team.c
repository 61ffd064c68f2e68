#include "team.h"

#include <string.h>

#include "base/module.h"
#include "base/team.h"
#include "mpi/module.h"

static const cli_mpi_module *running;
static cli_mpi_host host;

efv_status cli_team_start(cli_run *run) {
    static const efv_module_info mpi = {
        "mpi", true,
        "this build has no MPI; install it (apt install libopenmpi-dev openmpi-bin) and build efv "
        "from source",
        "install the MPI that efv was built with, as by apt install openmpi-bin"};
    efv_context *context = run->context;
    const void *table;
    EFV_TRY(efv_load_module(context, &mpi, &table));
    const cli_mpi_module *module = table;
    efv_team team;
    if (!module->start(&team, &host))
        return EFV_FAIL(context, EFV_ERROR_SYSTEM, "MPI did not start");
    running = module;
    efv_context_join(context, &team);
    return EFV_OK;
}

void cli_team_remind(cli_run *run) {
    const char *size = getenv("OMPI_COMM_WORLD_SIZE") ?: getenv("PMI_SIZE");
    if (!running && run->command->options & CLI_TAKES(CLI_MPI) && size && strcmp(size, "1") != 0)
        efv_notice(run->context, "without --mpi, each of the %s processes does all the work", size);
}

void cli_team_stop(void) {
    if (running)
        running->stop();
}

efv_status cli_team_configure(cli_run *run) {
    efv_context *context = run->context;
    if (!running)
        return EFV_OK;
    if (context->team.size > 1 && run->options[CLI_LIST] && !strcmp(run->options[CLI_LIST], "-"))
        return EFV_FAIL(context, EFV_ERROR_USAGE,
                        "only one process gets standard input, so with --mpi give --list a file");
    if (!run->threads_given)
        context->threads = host.cores;
    if (!run->memory_given)
        context->memory = efv_memory_budget(context) / host.ranks;

    /* Ranks must choose the same methods and round alike, so all follow the weakest machine. */
    EFV_SCOPE(context);
    struct {
        size_t memory, isa;
    } * ranks;
    EFV_SCRATCH_ZEROED(context, ranks, context->team.size);
    ranks[context->team.rank].memory = context->memory;
    ranks[context->team.rank].isa = context->isa;
    EFV_TRY(efv_team_gather(context, ranks, context->team.size * sizeof *ranks));
    for (size_t i = 0; i < context->team.size; i++) {
        context->memory = EFV_MIN(context->memory, ranks[i].memory);
        context->isa = EFV_MIN(context->isa, (efv_isa)ranks[i].isa);
    }
    return EFV_OK;
}

efv_status cli_team_ready(cli_run *run) { return efv_team_sum(run->context, &(double){0}, 1); }

efv_status cli_team_result(cli_run *run, efv_status status) {
    run->context->team_failed = status != EFV_OK;
    return status;
}
