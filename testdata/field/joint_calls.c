/* Calls of four ranks that are no plain collectives. The first argument names the call, and the second the rank that
   strays: it receives from the next rank, which is a deadlock, or with "late" it sleeps, which is a stall.
   With "session" the program never calls MPI_Init. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "ready.h"

/* Open MPI 5 has these calls, and still says that it is MPI 3.1. */
#define HAS_MPI_4 (MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5)

enum { SIZE = 4 };

static int rank, stray, in[SIZE], out[SIZE];
static char **words;
static MPI_Comm all = MPI_COMM_WORLD;
static MPI_Request request = MPI_REQUEST_NULL;

static int has(const char *word) {
  for (char **each = words; *each; each++)
    if (strcmp(*each, word) == 0) return 1;
  return 0;
}

static void part(void) {
  ready(rank);
  if (rank == stray && has("late")) long_work();
  if (rank == stray) MPI_Recv(in, 1, MPI_INT, (rank + 1) % SIZE, 9, all, MPI_STATUS_IGNORE);
}

/* The leaders are ranks 0 and 2. With "tags" they disagree, and nobody need stray. */
static void intercomm(void) {
  MPI_Comm half, both;
  MPI_Comm_split(all, rank / 2, rank, &half);
  for (int i = 0; has("warm") && i < 20; i++) {
    MPI_Bcast(in, 1, MPI_INT, 0, half);
    MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, half);
  }
  part();
  MPI_Intercomm_create(half, 0, all, rank < 2 ? 2 : 0, has("tags") ? 700 + rank : 700, &both);
}

static void neighbor(void) {
  MPI_Comm ring;
  MPI_Cart_create(all, 1, (int[]){SIZE}, (int[]){1}, 0, &ring);
#if HAS_MPI_4
  if (has("persistent")) MPI_Neighbor_allgather_init(in, 1, MPI_INT, out, 1, MPI_INT, ring, MPI_INFO_NULL, &request);
#endif
  /* A collective that waits for a sleeper is pending too, and cannot end the call. */
  int sleeper = (stray + 2) % SIZE;
  MPI_Request other;
  if (has("beside") && rank == (stray + 1) % SIZE)
    MPI_Iscatterv(NULL, NULL, NULL, MPI_INT, &in[1], 1, MPI_INT, sleeper, all, &other);
  part();
  if (has("beside") && rank == sleeper) long_work();
  if (has("persistent"))
    MPI_Start(&request);
  else if (has("nonblocking"))
    MPI_Ineighbor_alltoall(in, 1, MPI_INT, out, 1, MPI_INT, ring, &request);
  else
    MPI_Neighbor_allgather(in, 1, MPI_INT, out, 1, MPI_INT, ring);
}

static void create_group(void) {
  MPI_Group group;
  MPI_Comm copy;
  MPI_Comm_group(all, &group);
  part();
  MPI_Comm_create_group(all, group, 700, &copy);
}

static void barrier(void) { part(); }

#if HAS_MPI_4
/* The request has been used before. */
static void persistent(void) {
  if (has("bcast"))
    MPI_Bcast_init(in, 1, MPI_INT, stray, all, MPI_INFO_NULL, &request);
  else if (has("alltoall"))
    MPI_Alltoall_init(in, 1, MPI_INT, out, 1, MPI_INT, all, MPI_INFO_NULL, &request);
  else
    MPI_Barrier_init(all, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  part();
  MPI_Startall(1, &request);
}

static void isendrecv(void) {
  part();
  MPI_Isendrecv_replace(in, 1, MPI_INT, (rank + 1) % SIZE, 1, (rank + SIZE - 1) % SIZE, 1, all, &request);
}

static void from_group(void) {
  MPI_Group group;
  MPI_Comm copy;
  MPI_Comm_group(all, &group);
  part();
  MPI_Comm_create_from_group(group, "copy", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &copy);
}

static void start_session(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
}
#endif

int main(int argc, char **argv) {
#define CALL(name) {#name, name}
  struct { const char *name; void (*run)(void); } calls[] = {
      CALL(intercomm), CALL(neighbor), CALL(create_group), CALL(barrier),
#if HAS_MPI_4
      CALL(persistent), CALL(isendrecv), CALL(from_group),
#endif
  };
  words = argv;
  stray = atoi(argv[2]);
#if HAS_MPI_4
  if (has("session")) start_session();
#endif
  if (!has("session")) MPI_Init(&argc, &argv);
  MPI_Comm_rank(all, &rank);
  for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
    if (strcmp(argv[1], calls[i].name) == 0) calls[i].run();
  MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
  MPI_Barrier(all);
  long_work();
}
