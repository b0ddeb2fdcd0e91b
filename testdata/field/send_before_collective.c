/* Legal. Ranks 0 and 1 each have a synchronous send pending while they wait in a collective for rank 2, which is
   late. The library has left pointers to those sends on the stack. The argument is "fence" or "barrier". */
#include <mpi.h>
#include <string.h>

#include "ready.h"

int main(int argc, char **argv) {
  int rank, word = 0, answer, done, *memory;
  MPI_Request send = MPI_REQUEST_NULL;
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(sizeof word, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank < 2) MPI_Issend(&word, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &send);
  ready(rank);
  if (rank == 2) long_work();
  MPI_Test(&send, &done, MPI_STATUS_IGNORE);
  if (strcmp(argv[1], "fence") == 0) MPI_Win_fence(0, window);
  else MPI_Barrier(MPI_COMM_WORLD);
  if (rank < 2) MPI_Recv(&answer, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&send, MPI_STATUS_IGNORE);
  MPI_Win_free(&window);
  MPI_Finalize();
}
