/* Each rank waits for the farthest one, whose name Open MPI 4 keeps packed in some groups when it is on another node. */
#include <mpi.h>

#include "../hangs/ready.h"

int main(int argc, char **argv) {
  int rank, value;
  MPI_Comm reversed;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  MPI_Comm_set_name(reversed, "reversed");
  ready(rank);
  MPI_Recv(&value, 1, MPI_INT, rank, 1, reversed, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
