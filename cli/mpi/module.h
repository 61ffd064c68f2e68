/* What the program asks of libefv_mpi.so, which alone links to MPI. */
#pragma once

#include "base/module.h"

/* This process's part of the machine that it runs on. */
typedef struct cli_mpi_host {
    size_t ranks; /* processes of the team on the machine */
    size_t cores; /* each core is divided among the processes that may run on it */
} cli_mpi_host;

typedef struct cli_mpi_module {
    efv_module_head head;
    bool (*start)(efv_team *team, cli_mpi_host *host);
    void (*stop)(void);
} cli_mpi_module;

EFV_API extern const cli_mpi_module efv_mpi_module;
