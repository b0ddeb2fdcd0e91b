/* Jobs that differ only over time. The first argument names the mode.

   The healthy ones go on until the file "go" exists, and then exit with status 0.
   Some others hang once the file "hang" exists. */
#include <fcntl.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include "ready.h"

static int rank;
static volatile double sink;

static int exists(const char *path) { return access(path, F_OK) == 0; }

static void compute(long rounds) {
  for (long i = 0; i < rounds; i++) sink += i;
}

static void compute_until_go(void) {
  while (!exists("go")) compute(1000000);
}

/* Gives all ranks the same answer. */
static int all_see(const char *path) {
  int seen = exists(path);
  MPI_Allreduce(MPI_IN_PLACE, &seen, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  return seen;
}

/* Healthy: rank 0 computes, and the others wait for it. */
static void one_computes(void) {
  if (rank == 0) compute_until_go();
}

/* Healthy: rank 0 waits for a child that computes. */
static void child_computes(void) {
  if (rank == 0 && system("until [ -e go ]; do :; done") != 0) abort();
}

/* Healthy: each rank writes a little, and sleeps. */
static void writes(void) {
  int file = open("/dev/null", O_WRONLY);
  while (!exists("go")) {
    if (write(file, "step\n", 5) < 0) abort();
    usleep(30000);
  }
}

/* Healthy: each rank counts its short sleeps. */
static void counts_naps(void) {
  for (volatile long step = 0; !exists("go"); step++) usleep(30000);
}

/* Healthy: each rank works, and keeps an eye on its messages. */
static void works_and_probes(void) {
  int found;
  for (volatile long step = 0; !exists("go"); step++) {
    compute(1000);
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
}

/* Healthy: rank 0 receives a trickle on a socket, which no counter of bytes shows. */
static void receives_trickle(void) {
  int ends[2];
  char byte;
  if (rank != 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return;
  if (fork() == 0) {
    while (!exists("go") && send(ends[1], "x", 1, 0) == 1) usleep(20000);
    _exit(0);
  }
  close(ends[1]);
  while (recv(ends[0], &byte, 1, 0) == 1) continue;
}

/* Healthy: steps of a second, in which rank 0 sleeps. */
static void sleeps_each_step(void) {
  while (!all_see("go"))
    if (rank == 0) sleep(1);
}

static void talk_until_hang(void) {
  while (!all_see("hang")) usleep(5000);
}

static void then_sleeps(void) {
  talk_until_hang();
  if (rank == 0) long_work();
}

static void then_loops(void) {
  talk_until_hang();
  if (rank == 0) compute_until_go();
}

static void then_deadlocks(void) {
  talk_until_hang();
  MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Ranks 0 and 1 are deadlocked, and rank 2 computes. */
static void deadlock_beside_work(void) {
  if (rank < 2) MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  compute_until_go();
}

static void poll_with_pause(int microseconds) {
  MPI_Request request;
  int done = 0;
  MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
  while (!done) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (microseconds > 0) usleep(microseconds);
  }
}

static void polls(void) { poll_with_pause(0); }

static void polls_and_naps(void) { poll_with_pause(1000); }

static void awaits_file(void) {
  while (!exists("go")) usleep(30000);
}

static const struct {
  const char *name;
  void (*run)(void);
} modes[] = {
    {"one_computes", one_computes},
    {"child_computes", child_computes},
    {"writes", writes},
    {"counts_naps", counts_naps},
    {"works_and_probes", works_and_probes},
    {"receives_trickle", receives_trickle},
    {"sleeps_each_step", sleeps_each_step},
    {"then_sleeps", then_sleeps},
    {"then_loops", then_loops},
    {"then_deadlocks", then_deadlocks},
    {"deadlock_beside_work", deadlock_beside_work},
    {"polls", polls},
    {"polls_and_naps", polls_and_naps},
    {"awaits_file", awaits_file},
    {"sleeps", long_work},
};

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
    if (strcmp(argv[1], modes[i].name) == 0) modes[i].run();
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
