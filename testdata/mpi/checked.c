/* Works until a file named "stop" exists, and checks every result. Threads and children come and go, and each
   rank counts its signals. With -DALONE it is an OpenMP program without MPI. */
#ifndef ALONE
#include <mpi.h>
#endif
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "../hangs/ready.h"

enum { length = 40000, raised_each_round = 200, rounds_between_forks = 8, child_status = 7 };
static atomic_long signals, own_signals;
static long out[length], in[length];
static int rank = 0, size = 1;

/* Real-time signals queue, so each one sent must be counted. */
static void count_signal(int number) {
  signals += number == SIGRTMIN;
  own_signals += number == SIGRTMIN + 1;
}

/* The signals make it likely that a thread is stopped just as it takes one. */
static void *fill(void *seed) {
  for (int i = 0; i < length; i++) out[i] = *(long *)seed * 31 + i;
  for (int i = 0; i < raised_each_round; i++) raise(SIGRTMIN + 1);
  return NULL;
}

/* A child that was left stopped, or whose status was taken, does not give its own. */
static int child_ends_well(void) {
  int status;
  pid_t child = fork();
  if (child == 0) _exit(child_status);
  return waitpid(child, &status, WUNTRACED) == child && WIFEXITED(status) && WEXITSTATUS(status) == child_status;
}

static void pass_on(int from) {
#ifdef ALONE
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < length; i++) in[i] = out[i];
#else
  MPI_Sendrecv(out, length, MPI_LONG, (rank + 1) % size, 1, in, length, MPI_LONG, from, 1, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
#endif
}

static int is_told_to_stop(void) {
  int told = access("stop", F_OK) == 0;
#ifndef ALONE
  MPI_Allreduce(MPI_IN_PLACE, &told, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
#endif
  return told;
}

int main(int argc, char **argv) {
#ifndef ALONE
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
#endif
  int from = (rank + size - 1) % size;
  long wrong = 0, round = 0;
  signal(SIGRTMIN, count_signal);
  signal(SIGRTMIN + 1, count_signal);
  do {
    pthread_t thread;
    long seed = round * size + rank;
    pthread_create(&thread, NULL, fill, &seed);
    pthread_join(thread, NULL);
    pass_on(from);
    for (int i = 0; i < length; i++) wrong += in[i] != (round * size + from) * 31 + i;
    if (round % rounds_between_forks == 0) wrong += !child_ends_well();
    if (round++ == 0) ready(rank);
    usleep(500);
  } while (!is_told_to_stop());
  printf("rank %d: %ld wrong, %ld own signals lost, %ld signals\n", rank, wrong,
         round * raised_each_round - own_signals, (long)signals);
  fflush(stdout);
#ifndef ALONE
  MPI_Finalize();
#endif
  return 0;
}
