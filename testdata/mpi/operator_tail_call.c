/* A legal job of two ranks. The root's operator stops its process, and then ends in a tail call of sleep(). */
#include <mpi.h>
#include <signal.h>

#include "../hangs/ready.h"

static void slow_sum(void *in, void *inout, int *count, MPI_Datatype *type) {
  *(int *)inout += *(int *)in;
  raise(SIGSTOP);
  sleep(3600);
}

int main(int argc, char **argv) {
  int rank, sum;
  MPI_Op op;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Op_create(slow_sum, 1, &op);

  /* This binds the stub of sleep(). */
  sleep(0);
  ready(rank);
  MPI_Reduce(&rank, &sum, 1, MPI_INT, op, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);

  MPI_Finalize();
  return 0;
}
