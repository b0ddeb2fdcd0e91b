/* Legal. Rank 0 frees a communicator on which it still receives from slow rank 2, and then makes another with ranks 1
   and 3, which may get the same id. With an argument that one is too small to have a rank 2. */
#include <mpi.h>

#include "ready.h"

int main(int argc, char **argv) {
  int rank, word = 0, others[] = {0, 3, 1};
  MPI_Comm first, second;
  MPI_Group world, group;
  MPI_Request request;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, argc > 1 ? 2 : 3, others, &group);
  MPI_Comm_dup(MPI_COMM_WORLD, &first);
  if (rank == 0) MPI_Irecv(&word, 1, MPI_INT, 2, 0, first, &request);
  if (rank != 2) {
    MPI_Comm_free(&first);
    if (rank != 1 || argc == 1) MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &second);
  }
  ready(rank);
  if (rank == 2) {
    long_work();
    MPI_Ssend(&word, 1, MPI_INT, 0, 0, first);
  }
  if (rank == 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == 0) MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
