/* Legal. Rank 2 of 4 is late for a nonblocking operation, which the first argument names. The other arguments:
   "large" sends more than fits in an eager message; "behind" lets the operation go on in the background, while the
   rank waits for a message that is sent only after it; "threads" asks for MPI_THREAD_MULTIPLE. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "ready.h"

enum { RANKS = 4, LATE = 2 };

static int rank, count = 1, *in, *out;
static int counts[RANKS], places[RANKS];
static MPI_Comm world, ring, copy;
static MPI_File file;
static MPI_Request request = MPI_REQUEST_NULL;

static int has(char **words, const char *wanted) {
  while (*++words)
    if (strcmp(*words, wanted) == 0) return 1;
  return 0;
}

#define ON(name, call) \
  if (has(argv, #name)) call

static void start_plain(char **argv) {
  ON(ibarrier, MPI_Ibarrier(world, &request));
  ON(ibcast, MPI_Ibcast(in, count, MPI_INT, 0, world, &request));
  ON(iscatter, MPI_Iscatter(in, count, MPI_INT, out, count, MPI_INT, 0, world, &request));
  ON(igather, MPI_Igather(in, count, MPI_INT, out, count, MPI_INT, 0, world, &request));
  ON(igatherv, MPI_Igatherv(in, count, MPI_INT, out, counts, places, MPI_INT, 0, world, &request));
  ON(ireduce, MPI_Ireduce(in, out, count, MPI_INT, MPI_SUM, 0, world, &request));
  ON(iallreduce, MPI_Iallreduce(in, out, count, MPI_INT, MPI_SUM, world, &request));
  ON(iallgather, MPI_Iallgather(in, count, MPI_INT, out, count, MPI_INT, world, &request));
  ON(ialltoall, MPI_Ialltoall(in, count, MPI_INT, out, count, MPI_INT, world, &request));
  ON(ireduce_scatter, MPI_Ireduce_scatter(in, out, counts, MPI_INT, MPI_SUM, world, &request));
  ON(iscan, MPI_Iscan(in, out, count, MPI_INT, MPI_SUM, world, &request));
  ON(ineighbor, MPI_Ineighbor_alltoall(in, count, MPI_INT, out, count, MPI_INT, ring, &request));
  ON(neighbor, MPI_Neighbor_alltoall(in, count, MPI_INT, out, count, MPI_INT, ring));
  ON(idup, MPI_Comm_idup(world, &copy, &request));
  ON(file, MPI_File_iwrite_at_all(file, rank * sizeof(int), in, count, MPI_INT, &request));
}

#if MPI_VERSION >= 4
static void start_partitioned(void) {
  if (rank == LATE) MPI_Psend_init(in, 1, count, MPI_INT, 0, 1, world, MPI_INFO_NULL, &request);
  if (rank == 0) MPI_Precv_init(out, 1, count, MPI_INT, LATE, 1, world, MPI_INFO_NULL, &request);
  if (request != MPI_REQUEST_NULL) MPI_Start(&request);
  if (rank == LATE) MPI_Pready(0, request);
}

static void start_mpi4(char **argv) {
  int next = (rank + 1) % RANKS, previous = (rank + RANKS - 1) % RANKS;
  ON(allreduce_init, MPI_Start(&request));
  ON(scatter_init, MPI_Start(&request));
  ON(isendrecv, MPI_Isendrecv(in, count, MPI_INT, next, 1, out, count, MPI_INT, previous, 1, world, &request));
  ON(partitioned, start_partitioned());
}

static void prepare_mpi4(char **argv) {
  ON(allreduce_init, MPI_Allreduce_init(in, out, count, MPI_INT, MPI_SUM, world, MPI_INFO_NULL, &request));
  ON(scatter_init, MPI_Scatter_init(in, count, MPI_INT, out, count, MPI_INT, 0, world, MPI_INFO_NULL, &request));
}
#else
static void start_mpi4(char **argv) {}
static void prepare_mpi4(char **argv) {}
#endif

static void prepare(char **argv) {
  int size = RANKS, periodic = 1, mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE;
  ON(large, count = 1 << 18);
  in = calloc(RANKS * count, sizeof *in);
  out = calloc(RANKS * count, sizeof *out);
  for (int i = 0; i < RANKS; i++) {
    counts[i] = count;
    places[i] = i * count;
  }
  MPI_Comm_dup(MPI_COMM_WORLD, &world);
  MPI_Cart_create(world, 1, &size, &periodic, 0, &ring);
  ON(file, MPI_File_open(world, "late_schedule.data", mode, MPI_INFO_NULL, &file));
  prepare_mpi4(argv);
}

int main(int argc, char **argv) {
  int provided, word = 0, behind = has(argv, "behind");
  MPI_Init_thread(&argc, &argv, has(argv, "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  prepare(argv);
  ready(rank);
  if (rank == LATE) long_work();
  start_plain(argv);
  start_mpi4(argv);
  if (behind && rank == 0) MPI_Recv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (behind && rank == 1) MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  ON(file, MPI_File_close(&file));
  MPI_Finalize();
}
