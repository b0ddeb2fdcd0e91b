/* Legal. A thread of rank 0 runs a slow operator from MPI's progress, and so holds a lock of the library. The message
   for the main thread has been sent, and rank 1 is in MPI_Finalize. With an argument, only the library's own
   progress thread can run the operator. */
#include <mpi.h>
#include <pthread.h>

#include "ready.h"

static int rank;
static MPI_Request reduction;
static MPI_Win window;
static volatile int *operator_runs;

static void slow_sum(void *in, void *inout, int *count, MPI_Datatype *type) {
  *operator_runs = 1;
  ready(rank);
  long_work();
  *(int *)inout += *(int *)in;
}

static void *finish_reduction(void *unused) {
  MPI_Wait(&reduction, MPI_STATUS_IGNORE);
  return unused;
}

int main(int argc, char **argv) {
  int provided, word = 0, sum, unit;
  MPI_Aint size;
  MPI_Op op;
  MPI_Request receive;
  pthread_t thread;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Op_create(slow_sum, 1, &op);
  MPI_Win_allocate_shared(2 * sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &operator_runs, &window);
  MPI_Win_shared_query(window, 0, &size, &unit, &operator_runs);
  volatile int *reduction_started = operator_runs + 1;
  if (rank == 0) {
    MPI_Irecv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &receive);
    MPI_Ireduce(&rank, &sum, 1, MPI_INT, op, 0, MPI_COMM_WORLD, &reduction);
    *reduction_started = 1;
    if (argc == 1) pthread_create(&thread, NULL, finish_reduction, NULL);
    while (!*operator_runs) usleep(1000);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    if (argc == 1) pthread_join(thread, NULL);
  } else {
    while (!*reduction_started) usleep(1000);
    MPI_Ireduce(&rank, &sum, 1, MPI_INT, op, 0, MPI_COMM_WORLD, &reduction);
    finish_reduction(NULL);
    while (!*operator_runs) usleep(1000);
    MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    ready(rank);
  }
  finish_reduction(NULL);
  MPI_Finalize();
}
