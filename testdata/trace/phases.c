/* Rank 1 waits for 70 ms in MPI_Recv and then works for 30 ms, again and again. Rank 0 works, and waits in MPI_Ssend. */
#include <mpi.h>
#include <unistd.h>

#include "../hangs/ready.h"

int main(int argc, char **argv) {
  int rank, value = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  for (;;) {
    if (rank == 0) {
      usleep(70000);
      MPI_Send(&value, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
      MPI_Ssend(&value, 1, MPI_INT, 1, 2, MPI_COMM_WORLD);
    } else {
      MPI_Recv(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      /* This takes the second message in, so that both ends show it. */
      MPI_Probe(0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      usleep(30000);
      MPI_Recv(&value, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
}
