/* An MPI of no known family, in which every barrier blocks, and a program whose rank 1 is slow. */
#include <stdlib.h>

#include "../hangs/ready.h"

int MPI_Init(int *argc, char ***argv), MPI_Barrier(int comm);

#ifdef LIBRARY
int PMPI_Init(int *argc, char ***argv) { return 0; }
int PMPI_Barrier(int comm) {
  for (;;) usleep(1000);
}
#pragma weak MPI_Init = PMPI_Init
#pragma weak MPI_Barrier = PMPI_Barrier
#else
int main(int argc, char **argv) {
  int rank = atoi(getenv("PMI_RANK"));
  MPI_Init(&argc, &argv);
  ready(rank);
  if (rank == 1) long_work();
  return 1 + MPI_Barrier(0);
}
#endif
