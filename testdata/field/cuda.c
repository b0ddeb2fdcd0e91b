/* Legal. The library stands for a GPU's driver. After a long kernel, its thread runs a host function that sends. */
#include <mpi.h>
#include <pthread.h>
#include "ready.h"

void launch_after_kernel(void (*function)(void));

#ifdef LIBRARY
static void (*host_function)(void);

static void *run_stream(void *unused) {
  long_work();
  host_function();
  return unused;
}

void launch_after_kernel(void (*function)(void)) {
  pthread_t stream;
  host_function = function;
  pthread_create(&stream, NULL, run_stream, NULL);
}
#else
static int word;

static void send_result(void) { MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD); }

int main(int argc, char **argv) {
  int rank, level, answer;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) launch_after_kernel(send_result);
  ready(rank);
  MPI_Recv(&answer, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  MPI_Finalize();
}
#endif
