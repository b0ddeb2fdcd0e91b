/* Legal waits that a signal ends which the program sends to itself, although it usually tells of a fault. */
#include "thread_modes.h"

#include <mpi.h>
#include <signal.h>

static void post(int number) { sem_post(&items); }

static void timer_aborts(void) {
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGABRT};
  timer_t timer;
  signal(SIGABRT, post);
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 3600}, NULL);
  ready(1);
  sem_wait(&items);
}

static void child_traps(void) {
  signal(SIGTRAP, post);
  if (fork() == 0) {
    long_work();
    kill(getppid(), SIGTRAP);
    _exit(0);
  }
  ready(1);
  sem_wait(&items);
}

int main(int argc, char **argv) {
  int rank;
  sem_init(&items, 0, 0);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1) {
    MODE(timer_aborts);
    MODE(child_traps);
  } else {
    ready(rank);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
