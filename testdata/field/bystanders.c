/* Ranks 0 and 1 wait for each other, and rank 1 has a second thread that could act. argv[1] says what that does.
   With "chain" as argv[2] there is no cycle: rank 1 waits for rank 2, which is slow. */
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

#include "ready.h"

static void *heartbeat(void *unused) {
  for (;;) sleep(1);
  return unused;
}

static void *pool_with_time_limit(void *unused) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&mutex);
  for (;;) {
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_nsec += 20000000;
    limit.tv_sec += limit.tv_nsec / 1000000000;
    limit.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&work, &mutex, &limit);
  }
  return unused;
}

static void *event_loop(void *unused) {
  int ends[2];
  if (pipe(ends) != 0) return unused;
  struct pollfd event = {.fd = ends[0], .events = POLLIN};
  for (;;) poll(&event, 1, 50);
}

int main(int argc, char **argv) {
  int level, rank, word;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  void *(*body)(void *) = heartbeat;
  if (strcmp(argv[1], "pool") == 0) body = pool_with_time_limit;
  if (strcmp(argv[1], "events") == 0) body = event_loop;
  pthread_t bystander;
  if (rank == 1) pthread_create(&bystander, NULL, body, NULL);

  int is_chain = argc > 2 && strcmp(argv[2], "chain") == 0;
  int peer = is_chain ? rank + 1 : 1 - rank;
  ready(rank);
  if (rank == 2) long_work();
  MPI_Recv(&word, 1, MPI_INT, peer, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
