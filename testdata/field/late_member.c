/* Rank 2 of four is late for the operation that argument 1 names. The program is legal, unless argument 2 is "never".

   Argument 2 says what the others do meanwhile:
     wait        they wait for the operation
     background  rank 0 first receives from rank 1, which sends once its own part is over
     any         they wait for it, or for a message that comes after it
     never       they wait, and rank 2 receives from rank 0 instead: a deadlock */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#if defined OPEN_MPI && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
#define MPI_Bcast_init MPIX_Bcast_init
#endif

#include "ready.h"

enum { RANKS = 4, LATE = 2, COUNT = 1 << 17 };

static const char *operation;
static int rank;
static int *in, *out;
static MPI_Comm world, ring, halves, copy;
static MPI_File file;
static MPI_Request request = MPI_REQUEST_NULL;

static int is(const char *name) { return strcmp(operation, name) == 0; }

/* What all ranks must do together before rank 2 falls behind. */
static void prepare(void) {
  int size = RANKS, periodic = 1;
  MPI_Comm half;
  if (is("ineighbor")) MPI_Cart_create(world, 1, &size, &periodic, 0, &ring);
  if (is("idup_inter")) {
    MPI_Comm_split(world, rank / 2, rank, &half);
    MPI_Intercomm_create(half, 0, world, rank < 2 ? 2 : 0, 9, &halves);
  }
  if (is("iwrite_all")) MPI_File_open(world, "late_member.data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  if (is("allreduce_init")) MPI_Allreduce_init(in, out, COUNT, MPI_INT, MPI_SUM, world, MPI_INFO_NULL, &request);
  if (is("bcast_init")) MPI_Bcast_init(in, COUNT, MPI_INT, LATE, world, MPI_INFO_NULL, &request);
  if (is("bsend")) MPI_Buffer_attach(malloc(8 * COUNT), 8 * COUNT);
  /* Some components set themselves up in their first collective. */
  MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, world);
  MPI_Bcast(in, 1, MPI_INT, 0, world);
}

static void send_buffered(void) {
  void *buffer;
  int size;
  if (rank == LATE) MPI_Recv(out, COUNT, MPI_INT, 1, 5, world, MPI_STATUS_IGNORE);
  if (rank != 1) return;
  MPI_Bsend(in, COUNT, MPI_INT, LATE, 5, world);
  MPI_Buffer_detach(&buffer, &size);
}

static void start_since_mpi_4(void) {
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
  int next = (rank + 1) % RANKS, previous = (rank + RANKS - 1) % RANKS;
  if (is("isendrecv")) MPI_Isendrecv(in, COUNT, MPI_INT, next, 5, out, COUNT, MPI_INT, previous, 5, world, &request);
  if (!is("partitioned")) return;
  if (rank % 2 == 0) MPI_Psend_init(in, 2, COUNT / 2, MPI_INT, next, 5, world, MPI_INFO_NULL, &request);
  else MPI_Precv_init(out, 2, COUNT / 2, MPI_INT, previous, 5, world, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  if (rank % 2 == 0) MPI_Pready_range(0, 1, request);
#endif
}

static void start(void) {
  if (is("barrier")) MPI_Barrier(world);
  if (is("allreduce")) MPI_Allreduce(in, out, COUNT, MPI_INT, MPI_SUM, world);
  if (is("alltoall")) MPI_Alltoall(in, COUNT, MPI_INT, out, COUNT, MPI_INT, world);
  if (is("reduce")) MPI_Reduce(in, out, COUNT, MPI_INT, MPI_SUM, 0, world);
  if (is("bcast")) MPI_Bcast(in, COUNT, MPI_INT, LATE, world);
  if (is("scan")) MPI_Scan(in, out, COUNT, MPI_INT, MPI_SUM, world);
  if (is("dup")) MPI_Comm_dup(world, &copy);
  if (is("bsend")) send_buffered();
  if (is("ibarrier")) MPI_Ibarrier(world, &request);
  if (is("iallreduce")) MPI_Iallreduce(in, out, COUNT, MPI_INT, MPI_SUM, world, &request);
  if (is("ireduce")) MPI_Ireduce(in, out, COUNT, MPI_INT, MPI_SUM, 1, world, &request);
  if (is("ibcast")) MPI_Ibcast(in, COUNT, MPI_INT, LATE, world, &request);
  if (is("iscatter")) MPI_Iscatter(in, COUNT, MPI_INT, out, COUNT, MPI_INT, 0, world, &request);
  if (is("ineighbor")) MPI_Ineighbor_alltoall(in, COUNT, MPI_INT, out, COUNT, MPI_INT, ring, &request);
  if (is("idup")) MPI_Comm_idup(world, &copy, &request);
  if (is("idup_inter")) MPI_Comm_idup(halves, &copy, &request);
  if (is("iwrite_all")) MPI_File_iwrite_at_all(file, rank * sizeof *in, in, 1, MPI_INT, &request);
  if (is("allreduce_init") || is("bcast_init")) MPI_Start(&request);
  start_since_mpi_4();
}

static void wait_in_background(void) {
  int word = 0;
  if (rank == 0) MPI_Recv(&word, 1, MPI_INT, 1, 0, world, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(&word, 1, MPI_INT, 0, 0, world);
}

static void wait_for_any(void) {
  int word, index;
  MPI_Request both[] = {request, MPI_REQUEST_NULL};
  MPI_Irecv(&word, 1, MPI_INT, rank ^ 1, 0, world, &both[1]);
  MPI_Waitany(2, both, &index, MPI_STATUS_IGNORE);
  MPI_Send(&rank, 1, MPI_INT, rank ^ 1, 0, world);
  MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv) {
  const char *meanwhile = argv[2];
  operation = argv[1];
  in = calloc(RANKS * COUNT, sizeof *in);
  out = calloc(RANKS * COUNT, sizeof *out);
  MPI_Init(&argc, &argv);
  world = MPI_COMM_WORLD;
  MPI_Comm_rank(world, &rank);
  prepare();
  ready(rank);
  if (rank == LATE && strcmp(meanwhile, "never") == 0) MPI_Recv(out, 1, MPI_INT, 0, 7, world, MPI_STATUS_IGNORE);
  if (rank == LATE) long_work();
  start();
  if (strcmp(meanwhile, "background") == 0) wait_in_background();
  else if (strcmp(meanwhile, "any") == 0) wait_for_any();
  else MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (is("iwrite_all")) MPI_File_close(&file);
  MPI_Finalize();
}
