/* Rank 0 waits for rank 1, which sleeps, with many things pending. The arguments are their kind and their number. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "../hangs/ready.h"

enum { TAGS = 30000, NEVER = TAGS, REQUESTS_FOR_A_COMMUNICATOR = 8 };

static const char *kind;

static int is(const char *name) { return strcmp(kind, name) == 0; }

static void start(int *word, int tag, MPI_Comm comm, MPI_Request *request) {
  if (is("sends")) MPI_Issend(word, 1, MPI_INT, 1, tag, comm, request);
  else if (is("collectives")) MPI_Ibarrier(comm, request);
  else MPI_Irecv(word, 1, MPI_INT, 1, tag, comm, request);
}

int main(int argc, char **argv) {
  int rank, done, count = atoi(argv[2]);
  int *words = calloc(count, sizeof *words);
  MPI_Request *requests = calloc(count, sizeof *requests);
  MPI_Status *statuses = calloc(count, sizeof *statuses);
  MPI_Comm *comms = calloc(count, sizeof *comms);
  kind = argv[1];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < count; i++) {
    if (!is("communicators")) comms[i] = MPI_COMM_WORLD;
    else if (i % REQUESTS_FOR_A_COMMUNICATOR == 0) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    else comms[i] = comms[i - 1];
  }
  for (int i = 0; i < count; i++) {
    if (is("unexpected") && rank == 1) MPI_Send(&i, 1, MPI_INT, 0, i % TAGS, comms[i]);
    if (!is("unexpected") && rank == 0) start(&words[i], i % TAGS, comms[i], &requests[i]);
  }
  if (is("sends") || is("unexpected")) MPI_Barrier(MPI_COMM_WORLD);
  ready(rank);
  if (rank == 1) long_work();
  else if (is("unexpected")) MPI_Recv(words, 1, MPI_INT, 1, NEVER, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  else if (is("waitany")) MPI_Waitany(count, requests, &done, statuses);
  else if (is("waitsome")) MPI_Waitsome(count, requests, &done, words, statuses);
  else MPI_Waitall(count, requests, statuses);
  return MPI_Abort(MPI_COMM_WORLD, 0);
}
