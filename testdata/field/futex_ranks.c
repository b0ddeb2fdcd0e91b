/* Waits on a futex in the ranks of a job, each of which has an idle pool. It needs three ranks. */
#include "thread_modes.h"

#include <mpi.h>
#include <signal.h>

static int rank;

static void receive_from(int peer) {
  int value;
  MPI_Recv(&value, 1, MPI_INT, peer, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void lost_post(void) {
  if (rank == 1) sem_wait(&items);
}

static void *receive_and_post(void *unused) {
  receive_from(2);
  sem_post(&items);
  return unused;
}

static void chain(void) {
  if (rank == 0) receive_from(1);
  if (rank == 1) {
    spawn(receive_and_post);
    sem_wait(&items);
  }
  if (rank == 2) long_work();
}

static void wake_pool(int number) { pthread_cond_signal(&work); }

static void cycle_with_handler(void) {
  signal(SIGUSR1, wake_pool);
  if (rank < 2) receive_from(1 - rank);
}

static void *post_late(void *unused) {
  long_work();
  sem_post(&items);
  return unused;
}

static void slow_worker(void) {
  if (rank != 1) return;
  spawn(post_late);
  sem_wait(&items);
}

static void shared_mutex(void) {
  MPI_Win window;
  MPI_Aint size;
  int unit;
  pthread_mutex_t *shared;
  MPI_Win_allocate_shared(rank == 0 ? sizeof *shared : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &shared, &window);
  MPI_Win_shared_query(window, 0, &size, &unit, &shared);
  if (rank == 2) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(shared, &attributes);
    pthread_mutex_lock(shared);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) pthread_mutex_lock(shared);
  if (rank == 2) long_work();
}

int main(int argc, char **argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  sem_init(&items, 0, 0);
  spawn(idle_in_pool);
  spawn(idle_in_pool);
  ready(rank);
  MODE(lost_post);
  MODE(chain);
  MODE(cycle_with_handler);
  MODE(slow_worker);
  MODE(shared_mutex);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
