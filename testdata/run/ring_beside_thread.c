/* Two ranks receive from each other. Rank 1 has another thread, which may not call MPI and is not blocked. */
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

#include "../hangs/ready.h"

static void *doze(void *unused) {
  for (;;) sleep(1);
  return unused;
}

int main(int argc, char **argv) {
  int rank, provided, word;
  pthread_t thread;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1) pthread_create(&thread, NULL, doze, NULL);
  ready(rank);
  MPI_Recv(&word, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
