/* crash MODE: rank 1 dies once a file named "go" exists, while the others wait for it. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "../hangs/ready.h"

static int *volatile wild = (int *)16;
static void (*volatile unset)(void);

__attribute__((noinline)) static void update(const char *mode) {
  if (strcmp(mode, "abort") == 0) abort();
  if (strcmp(mode, "trap") == 0) __builtin_trap();
  if (strcmp(mode, "null") == 0) unset();
  *wild = 1;
}

/* Fortran's runtime has such a handler, which is told nothing but the signal. */
static void pass_on(int number) {
  signal(number, SIG_DFL);
  raise(number);
}

int main(int argc, char **argv) {
  int rank, value;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "handled") == 0) signal(SIGSEGV, pass_on);
  ready(rank);
  if (rank == 1) {
    while (access("go", F_OK) != 0) usleep(1000);
    update(argv[1]);
  }
  MPI_Recv(&value, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
