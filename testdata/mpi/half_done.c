/* Rank 1 leaves MPI with a receive that has found its message, one that it has cancelled, and a large send that it has
 * only started. Rank 0 waits for that send, and then for a message that rank 1 sends after its sleep. */
#include <mpi.h>
#include <unistd.h>

#include "../hangs/ready.h"

enum { LARGE = 1 << 24 };

static char large[LARGE];

int main(int argc, char **argv) {
  int rank, values[2] = {0, 0};
  MPI_Request requests[3];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    MPI_Send(&values[0], 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
    MPI_Send(&values[0], 1, MPI_INT, 1, 2, MPI_COMM_WORLD);
    ready(rank);
    MPI_Recv(large, LARGE, MPI_CHAR, 1, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(&values[0], 1, MPI_INT, 1, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    MPI_Recv(&values[0], 1, MPI_INT, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(&values[1], 1, MPI_INT, 0, 3, MPI_COMM_WORLD, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Isend(large, LARGE, MPI_CHAR, 0, 4, MPI_COMM_WORLD, &requests[1]);
    MPI_Irecv(&values[0], 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &requests[2]);
    ready(rank);
    sleep(3600);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Send(&values[0], 1, MPI_INT, 0, 5, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
