/* Worlds that wait for each other. worlds SHAPE [legal]: with "legal", the process that would go astray works for long
   instead, and then does what the others expect. Each process is ready once all worlds exist, and
   numbers itself as if the worlds were one. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include "ready.h"

static const char *shape;
static int legal, rank, size, word;
static char **arguments;
static MPI_Comm parent;

static int is(const char *name) { return strcmp(shape, name) == 0; }
static int is_child(void) { return parent != MPI_COMM_NULL; }
static void receive(int source, MPI_Comm comm) { MPI_Recv(&word, 1, MPI_INT, source, 7, comm, MPI_STATUS_IGNORE); }
static void send(int to, MPI_Comm comm) { MPI_Ssend(&word, 1, MPI_INT, to, 7, comm); }

static MPI_Comm spawn(int count) {
  MPI_Comm link;
  MPI_Info info;
  MPI_Info_create(&info);
  if (getenv("SPAWN_HOST")) MPI_Info_set(info, "host", getenv("SPAWN_HOST"));
  MPI_Comm_spawn(arguments[0], arguments + 1, count, info, 0, MPI_COMM_WORLD, &link, MPI_ERRCODES_IGNORE);
  return link;
}

static MPI_Comm spawn_two_programs(void) {
  char *commands[] = {arguments[0], arguments[0]};
  char **words[] = {arguments + 1, arguments + 1};
  int counts[] = {1, 1};
  MPI_Info infos[] = {MPI_INFO_NULL, MPI_INFO_NULL};
  MPI_Comm link;
  MPI_Comm_spawn_multiple(2, commands, words, counts, infos, 0, MPI_COMM_WORLD, &link, MPI_ERRCODES_IGNORE);
  return link;
}

/* Waits for a message that nobody sends. */
static void go_astray(MPI_Comm comm) {
  if (legal) long_work();
  else receive(0, comm);
}

/* The last child goes astray, and all others wait for it. */
static void two_worlds(void) {
  MPI_Comm link = is_child() ? parent : is("multiple") ? spawn_two_programs() : spawn(2);
  MPI_Comm merged = MPI_COMM_NULL;
  if (strncmp(shape, "merged", 6) == 0) MPI_Intercomm_merge(link, is_child(), &merged);
  MPI_Barrier(link);
  ready(is_child() ? 2 + rank : rank);
  int is_odd = is_child() && rank == 1;
  if (is_odd && is("ssend") && !legal) MPI_Ssend(&word, 1, MPI_INT, 0, 8, link);
  if (is_odd) go_astray(merged == MPI_COMM_NULL ? link : merged);

  if (is("receive") || is("multiple") || is("any")) {
    if (is_odd) send(0, link);
    if (!is_child() && rank == 0) receive(is("any") ? MPI_ANY_SOURCE : 1, link);
    MPI_Barrier(link);
  }
  if (is("ssend") && is_odd) receive(0, link);
  if (is("ssend") && !is_child() && rank == 0) send(1, link);
  if (is("barrier") || is("ssend")) MPI_Barrier(link);
  if (is("bcast")) MPI_Bcast(&word, 1, MPI_INT, !is_child() ? 1 : is_odd ? MPI_ROOT : MPI_PROC_NULL, link);
  if (is("merge")) MPI_Intercomm_merge(link, is_child(), &merged);
  if (is("merged")) MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, merged);
  if (is("merged-receive")) {
    if (is_odd) send(0, merged);
    if (!is_child() && rank == 0) receive(size + 1, merged);
    MPI_Barrier(merged);
  }
  if (merged != MPI_COMM_NULL) MPI_Comm_free(&merged);
  if (!is("finalize")) MPI_Comm_disconnect(&link);
}

/* The child finalizes while it is connected, and the parent waits for its result. */
static void child_leaves(void) {
  MPI_Comm link = is_child() ? parent : spawn(1);
  MPI_Barrier(link);
  ready(is_child());
  if (!is_child()) receive(0, link);
  if (is_child() && legal) long_work(), send(0, link);
}

/* Two worlds of one size. The first has finished its work, and the second goes astray. */
static void twins(void) {
  MPI_Comm links[] = {parent, MPI_COMM_NULL};
  int number = 0;
  for (int i = 0; i < 2 && !is_child(); i++) {
    links[i] = spawn(1);
    MPI_Send(&i, 1, MPI_INT, 0, 1, links[i]);
  }
  if (is_child()) MPI_Recv(&number, 1, MPI_INT, 0, 1, parent, MPI_STATUS_IGNORE);
  ready(is_child() + number);
  if (!is_child()) {
    receive(0, links[1]);
    send(0, links[0]);
  } else if (number == 0) {
    receive(0, parent);
  } else {
    go_astray(parent);
    send(0, parent);
  }
  for (int i = 0; i < 2; i++)
    if (links[i] != MPI_COMM_NULL) MPI_Comm_disconnect(&links[i]);
}

/* A result is passed up from the grandchild, which goes astray. */
static void nested(void) {
  int depth = 0;
  if (is_child()) MPI_Recv(&depth, 1, MPI_INT, 0, 1, parent, MPI_STATUS_IGNORE);
  MPI_Comm below = depth < 2 ? spawn(1) : MPI_COMM_NULL;
  int next = depth + 1;
  if (depth < 2) {
    MPI_Send(&next, 1, MPI_INT, 0, 1, below);
    MPI_Recv(&word, 1, MPI_INT, 0, 2, below, MPI_STATUS_IGNORE);
  }
  if (is_child()) MPI_Send(&word, 1, MPI_INT, 0, 2, parent);
  ready(depth);
  if (depth < 2) receive(0, below);
  else go_astray(parent);
  if (is_child()) send(0, parent);
  if (depth < 2) MPI_Comm_disconnect(&below);
  if (is_child()) MPI_Comm_disconnect(&parent);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_get_parent(&parent);
  arguments = argv;
  shape = argv[1];
  legal = argc > 2;
  if (is("leaves")) child_leaves();
  else if (is("twins")) twins();
  else if (is("nested")) nested();
  else two_worlds();
  MPI_Finalize();
}
