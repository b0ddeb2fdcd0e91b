/* A receive cycle in a program that uses only MPI Sessions, on a communicator in reversed order. */
#include <mpi.h>

#include "../hangs/ready.h"

int main(void) {
  int rank, size, value, order[64];
  MPI_Session session;
  MPI_Group world, reversed;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
  MPI_Group_rank(world, &rank);
  MPI_Group_size(world, &size);
  for (int i = 0; i < size; i++) order[i] = size - 1 - i;
  MPI_Group_incl(world, size, order, &reversed);
  MPI_Comm_create_from_group(reversed, "rankscope.test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Comm_set_name(comm, "reversed");

  int next = (size - rank) % size;
  MPI_Send(&rank, 1, MPI_INT, next, 3, comm);
  ready(rank);
  MPI_Recv(&value, 1, MPI_INT, next, 4, comm, MPI_STATUS_IGNORE);
  return 0;
}
