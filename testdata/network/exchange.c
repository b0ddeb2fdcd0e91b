/* Legal exchanges, which only the network can hold up: exchange MODE [cold]
 *
 * Each rank says "ready", and starts once the file "go" exists. Unless they are "cold", all ranks have talked before.
 * The mode "finalize" exchanges nothing. The modes "cycle" and "absent" are true deadlocks. */
#include "../hangs/ready.h"
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { SMALL = 1, MEDIUM = 1000, LARGE = 1 << 18, MOST_RANKS = 4 };

static int rank, size;
static int out[MOST_RANKS * LARGE], in[MOST_RANKS * LARGE];
static MPI_Win window = MPI_WIN_NULL;

static void await_go(void) {
  ready(rank);
  while (access("go", F_OK) != 0)
    usleep(2000);
}

static void receive(int count, int source) {
  MPI_Recv(in, count, MPI_INT, source, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* A token goes round once. */
static void ring(int count) {
  int left = (rank + size - 1) % size;
  if (rank != 0)
    receive(count, left);
  MPI_Send(out, count, MPI_INT, (rank + 1) % size, 7, MPI_COMM_WORLD);
  if (rank == 0)
    receive(count, left);
}

/* The sender goes on to MPI_Finalize. */
static void last_message(void) {
  if (rank == 0)
    MPI_Send(out, SMALL, MPI_INT, 1, 7, MPI_COMM_WORLD);
  if (rank == 1)
    receive(SMALL, 0);
}

static void fence(void) {
  MPI_Win_fence(0, window);
  MPI_Put(out, SMALL, MPI_INT, (rank + 1) % size, 0, SMALL, MPI_INT, window);
  MPI_Win_fence(0, window);
}

static void lock(void) {
  if (rank == 0) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    MPI_Put(out, SMALL, MPI_INT, 1, 0, SMALL, MPI_INT, window);
    MPI_Win_unlock(1, window);
    MPI_Send(out, SMALL, MPI_INT, 1, 7, MPI_COMM_WORLD);
  }
  if (rank == 1)
    receive(SMALL, 0);
}

static void post_and_start(void) {
  MPI_Group world, other;
  int peer = 1 - rank;
  if (rank > 1)
    return;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &peer, &other);
  if (rank == 0) {
    MPI_Win_start(other, 0, window);
    MPI_Put(out, SMALL, MPI_INT, 1, 0, SMALL, MPI_INT, window);
    MPI_Win_complete(window);
    receive(SMALL, 1);
  } else {
    MPI_Win_post(other, 0, window);
    MPI_Win_wait(window);
    MPI_Send(out, SMALL, MPI_INT, 0, 7, MPI_COMM_WORLD);
  }
}

static int is(const char *mode, const char *name) { return strcmp(mode, name) == 0; }

static void exchange(const char *mode) {
  if (is(mode, "small"))
    ring(SMALL);
  if (is(mode, "large"))
    ring(LARGE);
  if (is(mode, "last"))
    last_message();
  if (is(mode, "alltoall")) {
    MPI_Alltoall(out, MEDIUM, MPI_INT, in, MEDIUM, MPI_INT, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  if (is(mode, "bcast")) {
    MPI_Bcast(out, SMALL, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Allreduce(out, in, SMALL, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  if (is(mode, "fence"))
    fence();
  if (is(mode, "lock"))
    lock();
  if (is(mode, "post"))
    post_and_start();
  if (is(mode, "cycle"))
    receive(SMALL, (rank + 1) % size);
  if (is(mode, "absent") && rank != 1)
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Before MPI_Init, only the launcher knows the rank. */
static int rank_from_launcher(void) {
  const char *text = getenv("PMI_RANK");
  return atoi(text != NULL ? text : getenv("PMIX_RANK"));
}

int main(int argc, char **argv) {
  const char *mode = argv[1];
  int cold = argc > 2;
  if (is(mode, "init")) {
    rank = rank_from_launcher();
    await_go();
  }
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (is(mode, "fence") || is(mode, "lock") || is(mode, "post"))
    MPI_Win_create(in, sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  if (!cold) {
    exchange("alltoall");
    exchange("small");
  }
  if (!is(mode, "init"))
    await_go();
  exchange(mode);
  printf("rank %d has exchanged\n", rank);
  fflush(stdout);
  if (window != MPI_WIN_NULL)
    MPI_Win_free(&window);
  MPI_Finalize();
  return 0;
}
