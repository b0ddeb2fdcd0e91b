/* Jobs of three ranks in which loops that poll have a part, and jobs that only look so. The argument names one. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "ready.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { TAG = 7, RANKS = 3 };

static int rank, word, done;
static MPI_Request request;
static volatile double sum;

static void post_receive(int source) { MPI_Irecv(&word, 1, MPI_INT, source, TAG, WORLD, &request); }

static void receive(int source) { MPI_Recv(&word, 1, MPI_INT, source, TAG, WORLD, IGNORE); }

static void poll_for(int source, int microseconds) {
  post_receive(source);
  MPI_Test(&request, &done, IGNORE);
  while (!done) {
    usleep(microseconds);
    MPI_Test(&request, &done, IGNORE);
  }
}

static void compute(int steps) {
  for (int i = 0; i < steps; i++) sum = sum * 0.5 + i;
}

/* Rank 0 polls for rank 1, which is blocked on rank 2. */
static void behind_blocked(void) {
  if (rank == 0) poll_for(1, 1000);
  if (rank == 1) receive(2);
  long_work();
}

/* Ranks 0 and 1 poll for each other, and rank 2 only for rank 0. */
static void circle(void) { poll_for(rank == 0 ? 1 : 0, 1000); }

/* Rank 0 polls for another tag than rank 1 has sent. */
static void wrong_tag(void) {
  if (rank == 1) MPI_Ssend(&word, 1, MPI_INT, 0, TAG + 1, WORLD);
  poll_for(1, 1000);
}

static void finalized(void) {
  if (rank != 2) poll_for(rank + 1, 1000);
}

static void *poll_for_next(void *unused) {
  poll_for(rank + 1, 1000);
  return unused;
}

static void second_thread(void) {
  pthread_t poller;
  if (rank == 2) long_work();
  pthread_create(&poller, NULL, poll_for_next, NULL);
  pthread_join(poller, NULL);
}

/* Rank 0 tests each of its requests in turn. That from rank 1 is complete. */
static void each_in_turn(void) {
  MPI_Request requests[2];
  int words[2];
  if (rank == 1) MPI_Send(&word, 1, MPI_INT, 0, TAG, WORLD);
  if (rank != 0) long_work();
  for (int i = 0; i < 2; i++) MPI_Irecv(&words[i], 1, MPI_INT, i + 1, TAG, WORLD, &requests[i]);
  for (int complete = 0; complete < 2;) {
    complete = 0;
    for (int i = 0; i < rank + 2; i++) {
      MPI_Test(&requests[i], &done, IGNORE);
      complete += done;
    }
  }
}

/* Rank 1 has a receive from rank 2 posted, and rank 0 waits for rank 1. Only rank 1 is to blame. */
static void hold_others_up(void) {
  if (rank == 0) receive(1);
  if (rank == 2) long_work();
  post_receive(2);
}

static void tests_once(void) {
  hold_others_up();
  MPI_Test(&request, &done, IGNORE);
  for (;;) usleep(1000);
}

static void long_step(void) {
  hold_others_up();
  while (!done) {
    MPI_Test(&request, &done, IGNORE);
    long_work();
  }
}

static void computes(void) {
  hold_others_up();
  while (!done) {
    compute(20000);
    MPI_Test(&request, &done, IGNORE);
  }
}

/* Rank 1 serves messages, and is held up in the work for one. */
static void handler(void) {
  if (rank == 0) MPI_Sendrecv_replace(&word, 1, MPI_INT, 1, TAG, 1, TAG, WORLD, IGNORE);
  if (rank == 2) long_work();
  for (;;) {
    MPI_Iprobe(MPI_ANY_SOURCE, TAG, WORLD, &done, IGNORE);
    if (done) {
      receive(MPI_ANY_SOURCE);
      sleep(50);
    }
    usleep(1000);
  }
}

/* The rest are healthy. */
static void all_compute(void) {
  while (!done) {
    compute(20000);
    MPI_Iprobe(MPI_ANY_SOURCE, TAG, WORLD, &done, IGNORE);
  }
}

static void listener(void) {
  pthread_t poller;
  if (rank != 2) pthread_create(&poller, NULL, poll_for_next, NULL);
  for (;;) compute(20000);
}

static void pass_token(int microseconds) {
  if (rank == 0) MPI_Send(&word, 1, MPI_INT, 1, TAG, WORLD);
  for (;;) {
    poll_for((rank + RANKS - 1) % RANKS, microseconds);
    MPI_Send(&word, 1, MPI_INT, (rank + 1) % RANKS, TAG, WORLD);
  }
}

static void ring(void) { pass_token(100); }

static void slow_ring(void) { pass_token(999999); }

#define SHAPE(name) {#name, name}

static const struct {
  const char *name;
  void (*run)(void);
} shapes[] = {
    SHAPE(behind_blocked), SHAPE(circle),     SHAPE(wrong_tag), SHAPE(finalized), SHAPE(second_thread),
    SHAPE(each_in_turn),   SHAPE(tests_once), SHAPE(long_step), SHAPE(computes),  SHAPE(handler),
    SHAPE(all_compute),    SHAPE(listener),   SHAPE(ring),      SHAPE(slow_ring),
};

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(WORLD, &rank);
  ready(rank);
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    if (strcmp(argv[1], shapes[i].name) == 0) shapes[i].run();
  }
  return MPI_Finalize();
}
