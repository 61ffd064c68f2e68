/* Running as one of the processes of mpirun. */
#pragma once

#include "run.h"

efv_status cli_team_start(cli_run *run);
void cli_team_stop(void);

/* Gives a notice if mpirun started the program without --mpi. */
void cli_team_remind(cli_run *run);

/* Divides the default threads and memory among the processes of each machine. */
efv_status cli_team_configure(cli_run *run);

/* Waits until every rank is ready for the job, or one has failed. */
efv_status cli_team_ready(cli_run *run);

/* Takes the status of a library job, which all ranks share, so that they need not agree again. */
efv_status cli_team_result(cli_run *run, efv_status status);

/* Like EFV_TRY, for a library call that the ranks make together. */
#define CLI_TRY_TOGETHER(run, call)                                                                \
    do {                                                                                           \
        EFV_TRY(cli_team_ready(run));                                                              \
        EFV_TRY(cli_team_result(run, call));                                                       \
    } while (0)
