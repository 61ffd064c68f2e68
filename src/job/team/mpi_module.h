/* What the library asks of libefv_mpi.so, which alone links to MPI. */
#pragma once

#include "base/module.h"

/* This process's part of the machine that it runs on. */
typedef struct efv_mpi_host {
    size_t ranks; /* processes of the team on the machine */
    size_t cores; /* each core is divided among the processes that may run on it */
} efv_mpi_host;

typedef struct efv_mpi_table {
    efv_module_head head;
    bool (*start)(efv_team *team, efv_mpi_host *host);
    void (*stop)(void);
} efv_mpi_table;

EFV_API extern const efv_mpi_table efv_mpi_module;
