/* random_queues SEED COUNT: leaves up to COUNT random operations on each rank, on shuffled communicators.
 * Each rank writes what it posted, and what it sent to others, to posted.RANK:
 *   WORLD_RANK QUEUE COMMUNICATOR PEER PEER_WORLD TAG BYTES COUNT DATATYPE MODE STATUS BUFFER
 * Sends have tags below 1000 and receives above, so nothing matches. */
#include <mpi.h>
#include <stdlib.h>

#include "../hangs/ready.h"

enum { COMMUNICATORS = 6, TYPES = 4, LARGE = 1 << 18 };

static struct side {
  MPI_Comm comm;
  char name[16];
  int rank, peers, world[64];
} sides[COMMUNICATORS];
static MPI_Datatype types[TYPES];
static const char *type_names[TYPES] = {"MPI_CHAR", "MPI_INT", "MPI_DOUBLE", "three_ints"};
static const int type_sizes[TYPES] = {1, 4, 8, 12};
static char memory[16 * LARGE];
static int me;
static FILE *out;

static int below(int limit) { return (int)(lrand48() % limit); }

static void describe(struct side *side, int number) {
  int inter, local[64];
  MPI_Group peers, world;
  snprintf(side->name, sizeof side->name, "comm%d", number);
  MPI_Comm_set_name(side->comm, side->name);
  MPI_Comm_rank(side->comm, &side->rank);
  MPI_Comm_test_inter(side->comm, &inter);
  if (inter)
    MPI_Comm_remote_group(side->comm, &peers);
  else
    MPI_Comm_group(side->comm, &peers);
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_size(peers, &side->peers);
  for (int i = 0; i < side->peers; i++) local[i] = i;
  MPI_Group_translate_ranks(peers, side->peers, local, world, side->world);
}

static void make_communicators(void) {
  MPI_Comm half;
  for (int i = 0; i < COMMUNICATORS - 1; i++) MPI_Comm_split(MPI_COMM_WORLD, i < 3 ? 0 : below(2), below(1000), &sides[i].comm);
  /* World ranks 0 and 1 lead the halves of the intercommunicator. */
  MPI_Comm_split(MPI_COMM_WORLD, me % 2, me < 2 ? -1 : below(1000), &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - me % 2, 5, &sides[COMMUNICATORS - 1].comm);
  for (int i = 0; i < COMMUNICATORS; i++) describe(&sides[i], i);
}

static void post_receive(struct side *side, int quiet) {
  int type = below(TYPES), count = below(100), peer = below(side->peers), tag = 1000 + below(1000), variant = below(10);
  char *buffer = memory + 8 * below(1000);
  const char *status = "pending";
  MPI_Request request;
  if (below(5) == 0) peer = MPI_ANY_SOURCE;
  if (quiet && below(3) == 0) tag = MPI_ANY_TAG;
  if (variant < 2) {
    MPI_Recv_init(buffer, count, types[type], peer, tag, side->comm, &request);
    if (variant == 0)
      MPI_Start(&request);
    else
      status = "inactive";
  } else {
    MPI_Irecv(buffer, count, types[type], peer, tag, side->comm, &request);
  }
  if (variant == 2 || variant == 3) {
    MPI_Cancel(&request);
    status = "cancelled";
  }
  /* Returned requests are reused, so the order of the pool is not the order of posting. */
  if (variant == 3) {
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return;
  }
  fprintf(out, "%d receives %s ", me, side->name);
  if (peer == MPI_ANY_SOURCE)
    fprintf(out, "any any ");
  else
    fprintf(out, "%d %d ", peer, side->world[peer]);
  if (tag == MPI_ANY_TAG)
    fprintf(out, "any ");
  else
    fprintf(out, "%d ", tag);
  fprintf(out, "%d %d %s - %s %p\n", count * type_sizes[type], count, type_names[type], status, (void *)buffer);
}

static void post_send(struct side *side) {
  int type = below(TYPES), count = below(40), peer = below(side->peers), tag = below(1000), variant = below(20);
  char *buffer = memory + 8 * below(1000);
  const char *mode = NULL;
  MPI_Request request;
  if (variant == 0) {
    count += LARGE, mode = "standard";
    MPI_Isend(buffer, count, types[type], peer, tag, side->comm, &request);
  } else if (variant < 10 || side->world[peer] == me) {
    /* Not every library buffers a message to oneself. */
    mode = "synchronous";
    MPI_Issend(buffer, count, types[type], peer, tag, side->comm, &request);
  } else {
    MPI_Send(buffer, count, types[type], peer, tag, side->comm);
  }
  int bytes = count * type_sizes[type];
  if (mode)
    fprintf(out, "%d sends %s %d %d %d %d %d %s %s pending %p\n", me, side->name, peer, side->world[peer], tag, bytes, count,
            type_names[type], mode, (void *)buffer);
  fprintf(out, "%d unexpected %s %d %d %d %d - - - pending -\n", side->world[peer], side->name, side->rank, me, tag, bytes);
}

int main(int argc, char **argv) {
  char path[32];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  srand48(atol(argv[1]) * 1000 + me);
  snprintf(path, sizeof path, "posted.%d", me);
  out = fopen(path, "w");

  types[0] = MPI_CHAR, types[1] = MPI_INT, types[2] = MPI_DOUBLE;
  MPI_Type_contiguous(3, MPI_INT, &types[3]);
  MPI_Type_set_name(types[3], type_names[3]);
  MPI_Type_commit(&types[3]);
  make_communicators();
  for (int left = atoi(argv[2]); left > 0; left--) {
    /* Nothing is sent on the first communicator, so any tag is safe there. */
    int number = below(COMMUNICATORS);
    if (number == 0 || below(3) > 0)
      post_receive(&sides[number], number == 0);
    else
      post_send(&sides[number]);
  }
  fprintf(out, "%d receives MPI_COMM_WORLD any any 1 0 0 MPI_INT - pending %p\n", me, (void *)memory);
  fclose(out);
  ready(me);
  MPI_Recv(memory, 0, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
  return 0;
}
