/* The last rank does not reach MPI_Init, where the others wait for it. The argument says why:
   "exit", "work" (legal), or "fork", which leaves a child that works and then goes on as the rank (legal). */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include "ready.h"

static int number_in(const char *hydra, const char *open_mpi) {
  return atoi(getenv(hydra) ? getenv(hydra) : getenv(open_mpi));
}

/* Open MPI's launcher ends the job if a rank exits after another has entered MPI_Init. */
static void await_exit_of_last_rank(void) {
  char text[16] = "";
  while (readlink("last", text, sizeof text - 1) < 0) usleep(1000);
  while (kill(atoi(text), 0) == 0) usleep(1000);
}

static void tell_own_pid(void) {
  char text[16];
  snprintf(text, sizeof text, "%d", (int)getpid());
  if (symlink(text, "last") != 0) abort();
}

int main(int argc, char **argv) {
  int rank = number_in("PMI_RANK", "OMPI_COMM_WORLD_RANK");
  int last = number_in("PMI_SIZE", "OMPI_COMM_WORLD_SIZE") - 1;
  const char *reason = argv[1];
  if (rank == last) tell_own_pid();
  if (rank == last && strcmp(reason, "fork") == 0 && fork() != 0) return 0;
  int under_open_mpi = getenv("OMPI_COMM_WORLD_RANK") != NULL;
  if (under_open_mpi && rank != last && strcmp(reason, "work") != 0) await_exit_of_last_rank();
  ready(rank);
  if (rank == last) {
    if (strcmp(reason, "exit") == 0) return 0;
    long_work();
  }
  MPI_Init(&argc, &argv);
  MPI_Finalize();
}
