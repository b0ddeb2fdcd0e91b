/* Waits for a message from any rank, or with "work" goes on working. A launcher of another MPI starts it. */
#include <mpi.h>
#include <stdlib.h>
#include "../hangs/ready.h"

int main(int argc, char **argv) {
  int word;
  /* A library that starts by itself may change these. */
  int number = atoi(getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("OMPI_COMM_WORLD_RANK"));
  MPI_Init(&argc, &argv);
  ready(number);
  if (argc > 1) long_work();
  MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
