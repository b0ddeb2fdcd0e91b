/* Legal. Rank 0 has sent more to the late rank 2 than the library has room for, so its send to rank 1 cannot leave. */
#include <mpi.h>

#include "ready.h"

enum { MESSAGES = 3000, BYTES = 4000 };

static MPI_Request sends[MESSAGES + 1];
static MPI_Status statuses[MESSAGES + 1];
static char data[BYTES];

int main(int argc, char **argv) {
  int rank, word;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    for (int i = 0; i <= MESSAGES; i++)
      MPI_Isend(data, BYTES, MPI_BYTE, i < MESSAGES ? 2 : 1, 0, MPI_COMM_WORLD, &sends[i]);
    ready(rank);
    MPI_Recv(&word, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&word, 1, MPI_INT, 1, 2, MPI_COMM_WORLD);
    MPI_Recv(&word, 1, MPI_INT, 2, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(MESSAGES + 1, sends, statuses);
  } else if (rank == 1) {
    ready(rank);
    MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&rank, 1, MPI_INT, 0, 1, &word, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    ready(rank);
    long_work();
    for (int i = 0; i < MESSAGES; i++) MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&rank, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
