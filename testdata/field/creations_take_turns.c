/* Legal. Rank 0 duplicates two communicators at once, and the library makes one after the other. The first needs
   slow rank 2, and the second only rank 1. */
#include <mpi.h>

#include "ready.h"

int main(void) {
  int rank;
  MPI_Comm with_slow, with_quick, first, second;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 1, rank, &with_slow);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 2, rank, &with_quick);
  ready(rank);
  if (rank == 2) long_work();
  if (rank != 1) MPI_Comm_idup(with_slow, &first, &request);
  if (rank == 0) MPI_Request_get_status(request, &(int){0}, MPI_STATUS_IGNORE);
  if (rank != 2) MPI_Comm_dup(with_quick, &second);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
