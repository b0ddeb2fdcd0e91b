/* A program that is able to cancel. The argument names the case. -DREQUESTS and -DTHREADS give it the means.
   Legal: listener, in which a thread in MPI_Recv is cancelled, and mutex, in which one that waits for a lock is.
   Deadlocks: receive, which has no request to cancel; funneled, in which no other thread may call MPI; and locks, which
   are no cancellation points. */
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include "ready.h"

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;
static MPI_Request request;
static pthread_t victim;
static int word;

static void *listen_for_stop(void *unused) {
  MPI_Recv(&word, 1, MPI_INT, 1, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return unused;
}

static void unlock(void *held) { pthread_mutex_unlock(held); }

static void *lock_both(void *own) {
  pthread_mutex_t *other = own == &first ? &second : &first;
  pthread_mutex_lock(own);
  pthread_cleanup_push(unlock, own);
  pthread_barrier_wait(&both_hold);
#ifdef ASYNCHRONOUS
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
#endif
  pthread_mutex_lock(other);
  pthread_mutex_unlock(other);
  pthread_cleanup_pop(1);
  return NULL;
}

static void *cancel_later(void *unused) {
  long_work();
#ifdef THREADS
  pthread_cancel(victim);
#endif
#ifdef REQUESTS
  MPI_Cancel(&request);
#endif
  return unused;
}

static void start_victims(const char *mode) {
  pthread_t other;
  if (!strcmp(mode, "listener") || !strcmp(mode, "receive")) {
    pthread_create(&victim, NULL, listen_for_stop, NULL);
    return;
  }
  pthread_barrier_init(&both_hold, NULL, 2);
  pthread_create(&victim, NULL, lock_both, &first);
  pthread_create(&other, NULL, lock_both, &second);
}

int main(int argc, char **argv) {
  int rank, level;
  int funneled = !strcmp(argv[1], "funneled");
  pthread_t canceller;
  MPI_Init_thread(&argc, &argv, funneled ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (rank == 0 && funneled) {
    MPI_Irecv(&word, 1, MPI_INT, 1, 9, MPI_COMM_WORLD, &request);
    pthread_create(&canceller, NULL, cancel_later, NULL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else if (rank == 0) {
    start_victims(argv[1]);
    cancel_later(NULL);
  }
  MPI_Finalize();
}
