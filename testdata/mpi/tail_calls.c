/* Calls whose frames the optimiser removes. Rank 0's helper ends in MPI_Probe, and rank 1 is in MPI_Finalize. */
#include <mpi.h>

#include "../hangs/ready.h"

static int value;

__attribute__((noinline)) int await_message(int peer) { return MPI_Probe(peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

/* This is the application's function, whatever its name suggests. */
__attribute__((noinline)) void mpi_rest_(void) {
  long_work();
  value++;
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (rank == 0) await_message(2);
  if (rank == 2) mpi_rest_();
  MPI_Finalize();
  return value;
}
