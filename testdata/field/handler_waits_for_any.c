/* Legal. A call of rank 0 fails, and its error handler ends in MPI_Waitany. Slow rank 2 will end that wait.
   Rank 1, for which it also waits, sends only after rank 0 has gone on. */
#include <mpi.h>
#include "ready.h"

static MPI_Request requests[2];
static int words[2], first;

static void await_either(MPI_Comm *comm, int *error, ...) { MPI_Waitany(2, requests, &first, MPI_STATUS_IGNORE); }

int main(int argc, char **argv) {
  int rank, word = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (rank == 0) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(await_either, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    for (int i = 0; i < 2; i++) MPI_Irecv(&words[i], 1, MPI_INT, 1 + i, 0, MPI_COMM_WORLD, &requests[i]);
    MPI_Recv(&word, 1, MPI_INT, 1, -7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  } else {
    if (rank == 1) MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 2) long_work();
    MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
