/* over_mpi.h: joins the MPI job as the program starts. `--mpi` has `mpicc` put it before the program's C.
 *
 * MPI libraries differ in their binary interfaces, so this is the one part of the runtime that is compiled on
 * the user's machine. MPI's own errors end the job, by its default handler. */
#include "dist/dist.h"

#include <mpi.h>

static void faber_mpi_sum(void *elements, int count, FaberElement element)
{
    MPI_Datatype type = element == FABER_F32 ? MPI_FLOAT : MPI_DOUBLE;
    MPI_Allreduce(MPI_IN_PLACE, elements, count, type, MPI_SUM, MPI_COMM_WORLD);
}

static void faber_mpi_broadcast(void *bytes, int size)
{
    MPI_Bcast(bytes, size, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void faber_mpi_gather(const void *mine, void *all, int size)
{
    MPI_Allgather(mine, size, MPI_BYTE, all, size, MPI_BYTE, MPI_COMM_WORLD);
}

static void faber_mpi_leave(void)
{
    MPI_Finalize();
}

static void faber_mpi_abort(int status)
{
    MPI_Abort(MPI_COMM_WORLD, status);
}

__attribute__((constructor)) static void faber_mpi_join(void)
{
    FaberTransport transport = {.sum = faber_mpi_sum,
                                .broadcast = faber_mpi_broadcast,
                                .gather = faber_mpi_gather,
                                .leave = faber_mpi_leave,
                                .abort = faber_mpi_abort};
    int granted = 0;
    /* The program runs on a thread with a larger stack than this one. */
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &granted);
    MPI_Comm_rank(MPI_COMM_WORLD, &transport.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &transport.count);
    faber_dist_join(transport);
}
