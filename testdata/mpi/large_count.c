/* large_count CALL...: each rank makes the call that its argument names: Allreduce, Allreduce_c,
   or Recv for a message that rank 0 never sends. */
#include <mpi.h>
#include <string.h>

#include "../hangs/ready.h"

int main(int argc, char **argv) {
  int rank, sum = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char *call = argv[1 + rank];
  ready(rank);
  if (strcmp(call, "Allreduce_c") == 0)
    MPI_Allreduce_c(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  else if (strcmp(call, "Allreduce") == 0)
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  else
    MPI_Recv(&sum, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
  return 0;
}
