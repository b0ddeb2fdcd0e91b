/* Rank 1 waits for a file lock of rank 0's, which does what argv[1] names. Rank 2 waits for rank 1. */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "ready.h"

static int lock_file;

static void set_lock(short type) {
  struct flock whole = {.l_type = type};
  fcntl(lock_file, F_SETLKW, &whole);
}

static void *unlock_later(void *unused) {
  long_work();
  set_lock(F_UNLCK);
  return unused;
}

void unlock_on_signal(int number) { set_lock(F_UNLCK); }

static void hold_lock(const char *way, const char *fifo) {
  pthread_t unlocker;
  if (strcmp(way, "fifo") == 0)
    open(fifo, O_RDONLY);
  if (strcmp(way, "thread") == 0)
    pthread_create(&unlocker, NULL, unlock_later, NULL);
#ifdef HANDLER
  signal(SIGUSR2, unlock_on_signal);
#endif
  MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  lock_file = open("results.lock", O_CREAT | O_RDWR, 0600);
  if (rank == 0)
    set_lock(F_WRLCK);
  MPI_Barrier(MPI_COMM_WORLD);
  ready(rank);

  if (rank == 0)
    hold_lock(argv[1], argv[2]);
  if (rank == 1) {
    set_lock(F_WRLCK);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Send(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD);
  }
  if (rank == 2)
    MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
