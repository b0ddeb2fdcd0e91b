/* Waits on a window of the world's ranks 1 to 3, which are its ranks 0 to 2. Its rank 0 waits for its rank 1, which
   strays: it receives from rank 0, which is a deadlock, or with "late" it sleeps, which is a stall. The first argument
   names the wait. With "create" the window is over the program's own memory, where ch3 asks for a lock only when it is
   needed. The world's rank 0 sleeps, and is never to blame. */
#include <mpi.h>
#include <signal.h>
#include <string.h>

#include "ready.h"

enum { WORDS = 1 << 16 };

static int rank, memory[WORDS], data[WORDS];
static int pids[3];
static sigset_t signals;
static char **words;
static MPI_Comm three;
static MPI_Win window;

static int has(const char *word) {
  for (char **each = words; *each; each++)
    if (strcmp(*each, word) == 0) return 1;
  return 0;
}

static void receive_from(int peer) { MPI_Recv(data, 1, MPI_INT, peer, 9, three, MPI_STATUS_IGNORE); }

/* Rank 0 goes on only when rank 1 has left MPI, which no message could tell it. */
static void let_rank_1_leave(void) {
  if (rank == 1) kill(pids[0], SIGUSR2);
  if (rank == 0) sigwait(&signals, (int[]){0});
}

/* Rank 1 strays here. */
static void part(void) {
  MPI_Barrier(three);
  let_rank_1_leave();
  ready(rank + 1);
  if (rank == 1 && has("late")) long_work();
  if (rank == 1) receive_from(0);
}

static MPI_Group group_of(int count, int *members) {
  MPI_Group all, group;
  MPI_Comm_group(three, &all);
  MPI_Group_incl(all, count, members, &group);
  return group;
}

static void get(int target) { MPI_Get(data, WORDS, MPI_INT, target, 0, WORDS, MPI_INT, window); }

static void hold(int kind, int target) {
  MPI_Win_lock(kind, target, 0, window);
  get(target);
  MPI_Win_flush(target, window);
}

static void use(int kind, int target) {
  MPI_Win_lock(kind, target, 0, window);
  get(target);
  MPI_Win_unlock(target, window);
}

static void hold_all(void) {
  MPI_Win_lock_all(0, window);
  get(2);
  MPI_Win_flush_all(window);
}

static void access_epoch(int target) {
  MPI_Win_start(group_of(1, &target), 0, window);
  get(target);
  MPI_Win_complete(window);
}

static void exclusive(void) {
  if (rank == 1) hold(MPI_LOCK_EXCLUSIVE, 2);
  part();
  if (rank == 0) use(MPI_LOCK_SHARED, 2);
}

static void shared(void) {
  if (rank == 1) hold(MPI_LOCK_SHARED, 2);
  part();
  if (rank == 0) use(MPI_LOCK_EXCLUSIVE, 2);
}

static void wants_all(void) {
  if (rank == 1) hold(MPI_LOCK_EXCLUSIVE, 2);
  part();
  if (rank == 0) hold_all();
}

static void holds_all(void) {
  if (rank == 1) hold_all();
  part();
  if (rank == 0) use(MPI_LOCK_EXCLUSIVE, 2);
}

/* Ranks 0 and 1 take two locks in opposite orders, after each has used every target. */
static void order(void) {
  for (int target = 0; target < 3; target++) use(MPI_LOCK_SHARED, target);
  MPI_Barrier(three);
  if (rank < 2) hold(MPI_LOCK_EXCLUSIVE, rank);
  MPI_Barrier(three);
  ready(rank + 1);
  if (rank < 2) hold(MPI_LOCK_EXCLUSIVE, 1 - rank);
}

/* Legal with "late". Rank 2 holds a lock that excludes nobody, and waits for rank 0, which needs only the target. */
static void compatible(void) {
  if (rank == 2) hold(MPI_LOCK_SHARED, 1);
  part();
  if (rank == 0) use(MPI_LOCK_SHARED, 1);
}

/* Legal with "late". Rank 2 has given its locks back, but the target may not have heard of it. */
static void released(void) {
  if (rank == 2) {
    hold_all();
    MPI_Win_unlock_all(window);
    hold(MPI_LOCK_EXCLUSIVE, 0);
  }
  part();
  if (rank == 0) use(MPI_LOCK_EXCLUSIVE, 1);
}

/* Legal with "late". The lock is held, and the operation needs the target. Rank 2 sleeps too. */
static void flush(void) {
  if (rank == 0) MPI_Win_lock_all(0, window);
  part();
  if (rank == 2) long_work();
  MPI_Accumulate(data, 1, MPI_DOUBLE_INT, 1, 0, 1, MPI_DOUBLE_INT, MPI_MAXLOC, window);
  if (has("all")) MPI_Win_flush_all(window);
  MPI_Win_flush(1, window);
}

/* Legal. With "create", ch3 asks for the lock with the operation, so rank 1 may leave MPI before it learns that it has
   it. The target holds a lock on another rank, and waits for rank 0. */
static void unseen_grant(void) {
  if (rank == 2) hold(MPI_LOCK_SHARED, 0);
  MPI_Barrier(three);
  if (rank == 1) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, window);
    /* The last operation is held back, for an unlock to go with it. */
    for (int i = 0; i < 2; i++) MPI_Get(&data[i], 1, MPI_INT, 2, 0, 1, MPI_INT, window);
  }
  let_rank_1_leave();
  ready(rank + 1);
  if (rank == 1) long_work();
  while (rank == 0) use(MPI_LOCK_EXCLUSIVE, 2);
}

/* Rank 0 could share rank 1's lock, but ch4 serves in order, and rank 2 has asked for an exclusive one first. */
static void behind_writer(void) {
  if (rank == 1) hold(MPI_LOCK_SHARED, 0);
  MPI_Barrier(three);
  ready(rank + 1);
  if (rank == 1) receive_from(0);
  if (rank == 2) use(MPI_LOCK_EXCLUSIVE, 0);
  for (;;) use(MPI_LOCK_SHARED, 0);
}

/* Rank 0 gets a part of MPI_Win_lock_all, and rank 1, which holds the rest, wants that part. */
static void part_of_all(void) {
  if (rank == 1) hold(MPI_LOCK_EXCLUSIVE, 1);
  MPI_Barrier(three);
  ready(rank + 1);
  if (rank == 0) hold_all();
  while (rank == 1) use(MPI_LOCK_EXCLUSIVE, 2);
}

static void start(void) {
  part();
  if (rank == 0) access_epoch(1);
}

/* Rank 1 has yet to close its first exposure, which still names rank 0. */
static void restart(void) {
  if (rank == 1) MPI_Win_post(group_of(1, (int[]){0}), 0, window);
  if (rank == 0) access_epoch(1);
  start();
}

/* One of the two origins completes, and sleeps. */
static void exposure(void) {
  if (rank == 0) MPI_Win_post(group_of(2, (int[]){1, 2}), 0, window);
  if (rank == 2) access_epoch(0);
  if (rank == 1 && has("started")) MPI_Win_start(group_of(1, (int[]){0}), 0, window);
  part();
  if (rank == 2) long_work();
  for (int done = !has("test"); !done;) MPI_Win_test(window, &done);
  MPI_Win_wait(window);
}

/* A communicator that has been used for a while has its barrier in shared memory, without requests. */
static void fence(void) {
  for (int i = 0; i < 20; i++) MPI_Win_fence(0, window);
  part();
  if (rank == 0) get(1);
  MPI_Win_fence(0, window);
}

int main(int argc, char **argv) {
#define WAIT(name) {#name, name}
  struct { const char *name; void (*run)(void); } waits[] = {
      WAIT(exclusive), WAIT(shared), WAIT(wants_all), WAIT(holds_all), WAIT(order), WAIT(compatible), WAIT(released),
      WAIT(flush), WAIT(unseen_grant), WAIT(behind_writer), WAIT(part_of_all),
      WAIT(start), WAIT(restart), WAIT(exposure), WAIT(fence)};
  int *base;
  words = argv;
  sigaddset(&signals, SIGUSR2);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank > 0, rank, &three);
  if (rank == 0) {
    ready(0);
    long_work();
  }
  MPI_Comm_rank(three, &rank);
  MPI_Allgather((int[]){getpid()}, 1, MPI_INT, pids, 1, MPI_INT, three);
  if (has("create"))
    MPI_Win_create(memory, sizeof memory, sizeof(int), MPI_INFO_NULL, three, &window);
  else
    MPI_Win_allocate(sizeof memory, sizeof(int), MPI_INFO_NULL, three, &base, &window);
  for (size_t i = 0; i < sizeof waits / sizeof *waits; i++)
    if (strcmp(argv[1], waits[i].name) == 0) waits[i].run();
  if (rank == 2) receive_from(0);
  long_work();
}
