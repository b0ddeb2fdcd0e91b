/* large_world SIZE OFFSET...: rank 0 of three gets a message from rank 1 and posts a receive from rank 2. Then it makes
   its MPI_COMM_WORLD look like one of SIZE ranks, of which it has met no others, and calls MPI no more.
   The offsets are those of Open MPI's fields, in the order of the enum. Without them the world stays as it is. */
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../hangs/ready.h"

enum { LOCAL_GROUP, GROUP_SIZE, MEMBERS, MATCHING, PEERS, PEER_COUNT, FIELDS };
enum { REAL_SIZE = 3 };

static char **offsets;

#define FIELD(type, object, field) (*(type *)((char *)(object) + atoi(offsets[field])))

static uintptr_t *lengthened(uintptr_t *array, int size) {
  return memcpy(calloc(size, sizeof *array), array, REAL_SIZE * sizeof *array);
}

static void enlarge(MPI_Comm world, int size) {
  void *group = FIELD(void *, world, LOCAL_GROUP), *matching = FIELD(void *, world, MATCHING);
  uintptr_t *members = lengthened(FIELD(uintptr_t *, group, MEMBERS), size);
  /* A peer that has not been needed is its packed name, with bit 0 set. */
  for (uintptr_t rank = REAL_SIZE; rank < size; rank++) members[rank] = rank << 32 | 1;
  FIELD(uintptr_t *, group, MEMBERS) = members;
  FIELD(int, group, GROUP_SIZE) = size;
  FIELD(uintptr_t *, matching, PEERS) = lengthened(FIELD(uintptr_t *, matching, PEERS), size);
  FIELD(size_t, matching, PEER_COUNT) = size;
}

int main(int argc, char **argv) {
  int rank, value = 0;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1) MPI_Send(&value, 1, MPI_INT, 0, 41, MPI_COMM_WORLD);
  if (rank == 0) {
    MPI_Probe(1, 41, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(&value, 1, MPI_INT, 2, 42, MPI_COMM_WORLD, &request);
    offsets = argv + 2;
    if (argc == 2 + FIELDS) enlarge(MPI_COMM_WORLD, atoi(argv[1]));
  }
  ready(rank);
  long_work();
}
