/* Legal: rank 1 waits for a child that hangs, and a watchdog that is no longer its descendant kills that child. */
#include <mpi.h>
#include <signal.h>
#include <sys/wait.h>

#include "ready.h"

static void start_watchdog(pid_t child, int pipe_end) {
  pid_t starter = fork();
  if (starter != 0) {
    waitpid(starter, NULL, 0);
    return;
  }
  close(pipe_end);
  if (fork() == 0) {
    long_work();
    kill(child, SIGKILL);
  }
  _exit(0);
}

/* The child waits for the end of a pipe that only its parent has. */
static void run_child(void) {
  int ends[2];
  char byte;
  if (pipe(ends) != 0) return;
  pid_t child = fork();
  if (child == 0) {
    close(ends[1]);
    _exit(read(ends[0], &byte, 1));
  }
  close(ends[0]);
  start_watchdog(child, ends[1]);
  ready(1);
  waitpid(child, NULL, 0);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1) {
    run_child();
  } else {
    ready(rank);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
