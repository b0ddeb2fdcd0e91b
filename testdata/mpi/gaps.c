/* Rank 0 polls for a message that never comes, and the others sleep. At each SIGUSR1 it prints the longest time in
   microseconds for which it has not run since the last: "gap 1: 840". */
#include <mpi.h>
#include <signal.h>

#include "../hangs/ready.h"

int step = 41;
static volatile sig_atomic_t asked;

static void ask(int signal) { asked = 1; }

int main(int argc, char **argv) {
  int rank, found, answers = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  signal(SIGUSR1, ask);
  ready(rank);
  if (rank != 0) long_work();
  for (double last = MPI_Wtime(), longest = 0;;) {
    MPI_Iprobe(1, 7, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    double now = MPI_Wtime();
    if (now - last > longest) longest = now - last;
    last = now;
    if (!asked) continue;
    asked = 0;
    printf("gap %d: %.0f\n", ++answers, 1e6 * longest);
    fflush(stdout);
    longest = 0;
    last = MPI_Wtime();
  }
}
