/* Legal: rank 1 waits for a child that cannot go on, and that is ended in the way that argv[1] names. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "ready.h"

static pid_t child;

static void *kill_child_later(void *unused) {
  long_work();
  kill(child, SIGKILL);
  return unused;
}

/* It waits for input that only it could write. */
static void read_own_pipe(void) {
  int ends[2];
  char byte;
  if (pipe(ends) == 0 && read(ends[0], &byte, 1) < 0)
    _exit(1);
  _exit(0);
}

static void run_child(const char *way) {
  child = fork();
  if (child == 0) {
#ifdef ALARM
    alarm(3600);
#endif
    read_own_pipe();
  }
  pthread_t watchdog;
  if (strcmp(way, "thread") == 0)
    pthread_create(&watchdog, NULL, kill_child_later, NULL);
  if (strcmp(way, "sibling") == 0 && fork() == 0) {
    kill_child_later(NULL);
    _exit(0);
  }
  ready(1);
  waitpid(child, NULL, 0);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1)
    run_child(argv[1]);
  else
    ready(rank);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
