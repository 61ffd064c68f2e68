/* The optional module libefv_mpi.so. MPI's default error handler stays in place: a lost process
 * ends the whole job. */
#include "job/team/mpi_module.h"

#include <mpi.h>
#include <sched.h>
#include <unistd.h>

static bool all_reduce(void *user, void *data, size_t count, efv_reduction reduction) {
    (void)user;
    /* MPI counts with an int, and may copy what it reduces, so it gets pieces. */
    enum { PIECE_BYTES = 4 << 20 };
    const bool sum = reduction == EFV_SUM_DOUBLES;
    const size_t size = sum ? sizeof(double) : 1, piece = PIECE_BYTES / size;
    for (size_t done = 0; done < count; done += piece) {
        const int part = (int)(count - done < piece ? count - done : piece);
        if (MPI_Allreduce(MPI_IN_PLACE, (char *)data + done * size, part,
                          sum ? MPI_DOUBLE : MPI_BYTE, sum ? MPI_SUM : MPI_BOR,
                          MPI_COMM_WORLD) != MPI_SUCCESS)
            return false;
    }
    return true;
}

static double share_of_cores(MPI_Comm machine, int ranks) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        CPU_ZERO(&allowed);
    int users[CPU_SETSIZE];
    for (int core = 0; core < CPU_SETSIZE; core++)
        users[core] = CPU_ISSET(core, &allowed) != 0;
    MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, machine);
    double share = 0;
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed))
            share += 1.0 / users[core];
    if (share > 0)
        return share;
#endif
    return (double)sysconf(_SC_NPROCESSORS_ONLN) / ranks;
}

static bool start(efv_team *team, efv_mpi_host *host) {
    int provided, rank, size, neighbours;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS)
        return false;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    *team = (efv_team){(size_t)rank, (size_t)size, all_reduce, NULL};

    MPI_Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &neighbours);
    const double cores = share_of_cores(machine, neighbours) + 1e-6;
    *host = (efv_mpi_host){(size_t)neighbours, cores > 1 ? (size_t)cores : 1};
    MPI_Comm_free(&machine);
    return true;
}

static void stop(void) {
    /* mpirun kills everyone once one process has failed, so none may leave before rank 0 has
     * written its message. */
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

const efv_mpi_table efv_mpi_module = {EFV_MODULE_HEAD, start, stop};
