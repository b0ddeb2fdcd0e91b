/* Rank 0 polls for rank 1, which polls for rank 2, which is held up outside MPI. Rank 3 is at other work, and
   ranks 0 and 1 have a receive from it posted that they do not test.
   The arguments are the call to poll with, and the pause: "spin", "yield", or a number of microseconds. */
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "ready.h"

#define WORLD MPI_COMM_WORLD

enum { TAG = 7, BYSTANDER = 3, SPIN = -1, YIELD = -2 };

static int pause_length, word, other_word;
static MPI_Comm chain;

static void give_way(void) {
  if (pause_length == YIELD) sched_yield();
  if (pause_length >= 0) usleep(pause_length);
}

static void test(int peer) {
  MPI_Request request;
  MPI_Irecv(&word, 1, MPI_INT, peer, TAG, WORLD, &request);
  for (int done = 0; !done; give_way()) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void ssend(int peer) {
  MPI_Request request;
  MPI_Issend(&word, 1, MPI_INT, peer, TAG, WORLD, &request);
  for (int done = 0; !done; give_way()) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void persistent(int peer) {
  MPI_Request request;
  MPI_Recv_init(&word, 1, MPI_INT, peer, TAG, WORLD, &request);
  MPI_Start(&request);
  for (int done = 0; !done; give_way()) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void testall(int peer) {
  MPI_Request requests[2] = {MPI_REQUEST_NULL};
  MPI_Status statuses[2];
  MPI_Irecv(&word, 1, MPI_INT, peer, TAG, WORLD, &requests[1]);
  for (int done = 0; !done; give_way()) MPI_Testall(2, requests, &done, statuses);
}

static void testany(int peer) {
  MPI_Request *requests = malloc(2 * sizeof *requests);
  int index;
  requests[0] = MPI_REQUEST_NULL;
  MPI_Irecv(&word, 1, MPI_INT, peer, TAG, WORLD, &requests[1]);
  for (int done = 0; !done; give_way()) MPI_Testany(2, requests, &index, &done, MPI_STATUS_IGNORE);
}

static void testsome(int peer) {
  MPI_Request request;
  MPI_Status status;
  int index;
  MPI_Irecv(&word, 1, MPI_INT, peer, TAG, WORLD, &request);
  for (int count = 0; count == 0; give_way()) MPI_Testsome(1, &request, &count, &index, &status);
}

static void get_status(int peer) {
  MPI_Request request;
  MPI_Irecv(&word, 1, MPI_INT, peer, TAG, WORLD, &request);
  for (int done = 0; !done; give_way()) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
}

static __attribute__((noinline)) int has_message(int source, MPI_Comm comm) {
  int found;
  MPI_Iprobe(source, TAG, comm, &found, MPI_STATUS_IGNORE);
  return found;
}

static void iprobe(int peer) {
  while (!has_message(peer, WORLD)) give_way();
}

static void any_source(int peer) {
  while (!has_message(MPI_ANY_SOURCE, chain)) give_way();
}

static void improbe(int peer) {
  MPI_Message message;
  double limit = MPI_Wtime() + 3600;
  for (int found = 0; !found && MPI_Wtime() < limit; give_way()) {
    MPI_Improbe(peer, TAG, WORLD, &found, &message, MPI_STATUS_IGNORE);
  }
}

static void ibarrier(int peer) {
  MPI_Request request;
  MPI_Ibarrier(chain, &request);
  for (int done = 0; !done; give_way()) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static MPI_Win window;

static void win_test(int peer) {
  MPI_Group all, origin;
  MPI_Comm_group(chain, &all);
  MPI_Group_incl(all, 1, &peer, &origin);
  MPI_Win_post(origin, 0, window);
  for (int done = 0; !done; give_way()) MPI_Win_test(window, &done);
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
static void parrived(int peer) {
  MPI_Request request;
  MPI_Precv_init(&word, 1, 1, MPI_INT, peer, TAG, chain, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  for (int done = 0; !done; give_way()) MPI_Parrived(request, 0, &done);
}
#endif

#define WAY(name) {#name, name}

static const struct {
  const char *name;
  void (*poll)(int peer);
} ways[] = {
    WAY(test),       WAY(ssend),  WAY(persistent), WAY(testall), WAY(testany),  WAY(testsome),
    WAY(get_status), WAY(iprobe), WAY(any_source), WAY(improbe), WAY(ibarrier), WAY(win_test),
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    WAY(parrived),
#endif
};

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  pause_length = atoi(argv[2]);
  if (strcmp(argv[2], "spin") == 0) pause_length = SPIN;
  if (strcmp(argv[2], "yield") == 0) pause_length = YIELD;
  MPI_Comm_split(WORLD, rank == BYSTANDER, rank, &chain);
  if (strcmp(argv[1], "win_test") == 0) {
    int *base;
    MPI_Win_allocate(sizeof *base, 1, MPI_INFO_NULL, chain, &base, &window);
  }

  MPI_Request untested;
  MPI_Irecv(&other_word, 1, MPI_INT, BYSTANDER, 0, WORLD, &untested);
  ready(rank);
  if (rank >= 2) long_work();
  for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
    if (strcmp(argv[1], ways[i].name) == 0) ways[i].poll(rank + 1);
  }
  MPI_Abort(WORLD, 0);
}
