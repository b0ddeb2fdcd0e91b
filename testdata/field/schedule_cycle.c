/* A deadlock. Rank 0 waits for a nonblocking operation that rank 1 would start only after a message from rank 0.
   The argument names the operation. */
#include <mpi.h>
#include <string.h>

#include "ready.h"

int main(int argc, char **argv) {
  int rank, in[2] = {0}, out[2], size = 2, periodic = 1;
  MPI_Comm ring;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &periodic, 0, &ring);
  if (strcmp(argv[1], "allreduce_init") == 0)
    MPI_Allreduce_init(in, out, 1, MPI_INT, MPI_SUM, ring, MPI_INFO_NULL, &request);
  ready(rank);
  if (rank == 1) MPI_Recv(in, 1, MPI_INT, 0, 9, ring, MPI_STATUS_IGNORE);
  if (request != MPI_REQUEST_NULL) MPI_Start(&request);
  if (strcmp(argv[1], "iallreduce") == 0) MPI_Iallreduce(in, out, 1, MPI_INT, MPI_SUM, ring, &request);
  if (strcmp(argv[1], "neighbor") == 0) MPI_Neighbor_alltoall(in, 1, MPI_INT, out, 1, MPI_INT, ring);
  if (strcmp(argv[1], "isendrecv") == 0)
    MPI_Isendrecv(in, 1, MPI_INT, 1 - rank, 1, out, 1, MPI_INT, 1 - rank, 1, ring, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == 0) MPI_Send(in, 1, MPI_INT, 1, 9, ring);
  MPI_Finalize();
}
