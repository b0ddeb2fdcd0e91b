/* flood [threads]: rank 1 sends rank 0 a hundred messages that it does not expect, and then the one that it waits for.
 * A transport with no room for them all never gets to the last. With an argument, a second thread of rank 0 sleeps,
 * and would then receive the hundred. */
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

#include "../hangs/ready.h"

enum { UNEXPECTED = 100, AWAITED_TAG = 1000 };

static void *receive_later(void *unused) {
  int value;
  sleep(3600);
  for (int tag = 0; tag < UNEXPECTED; tag++) MPI_Recv(&value, 1, MPI_INT, 1, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return unused;
}

int main(int argc, char **argv) {
  int rank, provided, value = 0, threads = argc > 1;
  pthread_t thread;
  MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    if (threads) pthread_create(&thread, NULL, receive_later, NULL);
    ready(rank);
    MPI_Recv(&value, 1, MPI_INT, 1, AWAITED_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    if (threads) pthread_join(thread, NULL);
  } else {
    for (int tag = 0; tag < UNEXPECTED; tag++) MPI_Send(&value, 1, MPI_INT, 0, tag, MPI_COMM_WORLD);
    MPI_Send(&value, 1, MPI_INT, 0, AWAITED_TAG, MPI_COMM_WORLD);
    ready(rank);
    if (!threads) MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
  return 0;
}
