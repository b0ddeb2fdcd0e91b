/* Works until a file named "stop" exists, and checks every result. Threads come and go, and rank 0 counts its signals. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "../hangs/ready.h"

enum { length = 40000 };
static atomic_int signals;
static long out[length], in[length];

static void count_signal(int number) { signals += number == SIGRTMIN; }

static void *fill(void *seed) {
  for (int i = 0; i < length; i++) out[i] = *(long *)seed * 31 + i;
  return NULL;
}

int main(int argc, char **argv) {
  int rank, size, level;
  long wrong = 0, totals[2] = {0, 0};
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  signal(SIGRTMIN, count_signal);
  ready(rank);
  for (long round = 0; !totals[0]; round++) {
    pthread_t thread;
    long seed = round * size + rank, from = (rank + size - 1) % size;
    pthread_create(&thread, NULL, fill, &seed);
    pthread_join(thread, NULL);
    MPI_Sendrecv(out, length, MPI_LONG, (rank + 1) % size, 1, in, length, MPI_LONG, from, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < length; i++) wrong += in[i] != (round * size + from) * 31 + i;
    long own[2] = {access("stop", F_OK) == 0, wrong};
    MPI_Allreduce(own, totals, 2, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    usleep(500);
  }
  if (rank == 0) printf("%ld wrong, %d signals\n", totals[1], signals);
  return MPI_Finalize();
}
