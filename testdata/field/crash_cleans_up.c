/* Rank 1 crashes, and its handler exits through a barrier, while the others wait for its message. Right: culprit 1. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>

#include "ready.h"

static void clean_up(void) { MPI_Barrier(MPI_COMM_WORLD); }

static void on_fault(int number) { exit(number); }

int main(int argc, char **argv) {
  int rank;
  int value;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  atexit(clean_up);
  signal(SIGSEGV, on_fault);
  ready(rank);
  if (rank == 1) *(volatile int *)8 = 1;
  MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
