/* The public calls that form a team over MPI, and let any team stop together. */
#include "base/machine.h"
#include "base/team.h"
#include "job/run.h"
#include "job/team/mpi_module.h"

static const efv_module_info mpi = {
    "mpi", true,
    "this build has no MPI; install it (apt install libopenmpi-dev openmpi-bin) and build efv "
    "from source",
    "install the MPI that efv was built with, as by apt install openmpi-bin"};

/* Under the launcher of another MPI, each process takes itself for the only one. */
static efv_status check_launcher(efv_context *context, size_t size) {
    const char *launched =
        getenv("OMPI_COMM_WORLD_SIZE") ?: getenv("PMI_SIZE") ?: getenv("SLURM_STEP_NUM_TASKS");
    if (size == 1 && launched && strtol(launched, NULL, 10) > 1)
        return EFV_FAIL(context, EFV_ERROR_UNAVAILABLE,
                        "%s processes were started, but MPI finds this one alone; use the mpirun "
                        "of the MPI that efv was built with",
                        launched);
    return EFV_OK;
}

efv_status efv_context_join_mpi(efv_context *context, size_t *rank, size_t *size) {
    const void *module;
    efv_team team;
    efv_mpi_host host;
    EFV_TRY(efv_load_module(context, &mpi, &module));
    if (!((const efv_mpi_table *)module)->start(&team, &host))
        return EFV_FAIL(context, EFV_ERROR_SYSTEM, "MPI did not start");
    efv_context_join(context, &team);
    *rank = team.rank;
    *size = team.size;
    const size_t quota = efv_cgroup_cores("") / host.ranks, cores = EFV_MIN(host.cores, quota);
    EFV_TRY(check_launcher(context, team.size));
    if (!efv_job_options_of(context)->threads_chosen)
        context->threads = EFV_MAX(1, EFV_MIN(context->threads, cores));
    if (!efv_job_options_of(context)->memory_chosen)
        context->memory = efv_memory_budget(context) / host.ranks;

    /* Ranks must choose the same methods and round alike, so all follow the weakest machine. */
    size_t isa = context->isa;
    efv_status status = efv_team_least(context, &context->memory);
    if (status == EFV_OK)
        status = efv_team_least(context, &isa);
    context->isa = (efv_isa)isa;
    return efv_team_finish(context, status);
}

void efv_context_leave_mpi(efv_context *context) {
    const void *module;
    efv_context_join(context, NULL);
    if (efv_load_module(context, &mpi, &module) == EFV_OK)
        ((const efv_mpi_table *)module)->stop();
}

efv_status efv_context_agree(efv_context *context, efv_status status, const char *message) {
    if (status != EFV_OK && message != context->message)
        efv_set_message(context, "%s", message);
    return efv_team_finish(context, status);
}
