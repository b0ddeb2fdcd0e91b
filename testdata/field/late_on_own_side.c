/* Legal: rank 2 is late for the collective on an intercommunicator that argv[1] names. Rank 0 is one group, and the
   others wait for rank 2 within theirs. With a second argument it never comes, and receives from rank 0: a deadlock. */
#include <mpi.h>
#include <string.h>

#include "ready.h"

enum { LATE = 2, COUNT = 1 << 17 };

static int in[4 * COUNT], out[4 * COUNT];

int main(int argc, char **argv) {
  int rank;
  MPI_Comm side, both;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank > 0, rank, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank > 0 ? 0 : 1, 9, &both);
  MPI_Barrier(both);
  ready(rank);
  if (rank == LATE && argc > 2) MPI_Recv(in, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == LATE) long_work();
  if (strcmp(argv[1], "barrier") == 0) MPI_Barrier(both);
  if (strcmp(argv[1], "allreduce") == 0) MPI_Allreduce(in, out, COUNT, MPI_INT, MPI_SUM, both);
  if (strcmp(argv[1], "bcast") == 0) MPI_Bcast(in, COUNT, MPI_INT, rank == 0 ? MPI_ROOT : 0, both);
  if (strcmp(argv[1], "ibarrier") == 0) {
    MPI_Ibarrier(both, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Barrier(both);
  return MPI_Finalize();
}
