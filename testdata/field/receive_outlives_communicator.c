/* Legal. Rank 0 frees a communicator on which it has posted a receive from rank 2, which is late. A later one may get
   its id: with "alone" it has only rank 0, and otherwise rank 1 in the place of rank 2. */
#include <mpi.h>
#include <string.h>

#include "ready.h"

int main(int argc, char **argv) {
  int rank, word = 0, alone = argc > 1 && strcmp(argv[1], "alone") == 0;
  MPI_Comm with_1, with_2, later;
  MPI_Request receive;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 2 ? MPI_UNDEFINED : 0, rank, &with_1);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 1 ? MPI_UNDEFINED : 0, rank, &with_2);
  if (rank == 0) {
    MPI_Irecv(&word, 1, MPI_INT, 1, 5, with_2, &receive);
    MPI_Comm_free(&with_2);
  }
  if (rank < 2) MPI_Comm_dup(alone ? MPI_COMM_SELF : with_1, &later);
  ready(rank);
  if (rank == 0) {
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  } else if (rank == 1) {
    MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    long_work();
    MPI_Ssend(&word, 1, MPI_INT, 0, 5, with_2);
  }
  MPI_Finalize();
}
