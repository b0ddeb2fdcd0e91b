/* Four ranks in the states that Open MPI's own queue library gets wrong. */
#include <mpi.h>

#include "../hangs/ready.h"

int main(int argc, char **argv) {
  static double data[8];
  int rank, done = 0;
  MPI_Request r[5];
  MPI_Comm half, across;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 99, &across);
  MPI_Comm_set_name(across, "across");
  if (rank == 0) {
    MPI_Irecv(data, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, &r[0]);
    while (!done) MPI_Request_get_status(r[0], &done, MPI_STATUS_IGNORE);
    MPI_Irecv(data, 1, MPI_INT, 1, 2, MPI_COMM_WORLD, &r[1]);
    MPI_Cancel(&r[1]);
    MPI_Recv_init(data, 1, MPI_INT, 1, 3, MPI_COMM_WORLD, &r[2]);
    MPI_Irecv(data, 3, MPI_DOUBLE, 1, 4, MPI_COMM_WORLD, &r[3]);
    MPI_Irecv(data, 1, MPI_INT, 1, 5, across, &r[4]);
    ready(rank);
    MPI_Waitall(2, &r[3], MPI_STATUSES_IGNORE);
  } else if (rank == 1) {
    MPI_Send(data, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    MPI_Send(data, 2, MPI_INT, 2, 6, MPI_COMM_WORLD);
    ready(rank);
    MPI_Recv(data, 1, MPI_INT, 2, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (rank == 2) {
    ready(rank);
    MPI_Probe(3, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    ready(rank);
    MPI_Bcast(data, 1, MPI_INT, 0, half);
  }
  MPI_Finalize();
  return 0;
}
