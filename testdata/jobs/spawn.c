/* Legal. A world spawns two more of its own size, and all wait for rank 1 of one side, which works first.
   spawn SLOW WAIT: SLOW is "parent" or "child", and WAIT is one of the names in wait_for_other_side. */
#include <mpi.h>
#include <string.h>
#include "../hangs/ready.h"

enum { CHILD_WORLDS = 2 };

static int rank, size, word;

static void wait_for_other_side(const char *wait, MPI_Comm other, MPI_Comm merged, int is_slow_side) {
  if (strcmp(wait, "barrier") == 0) MPI_Barrier(other);
  if (strcmp(wait, "merged") == 0) MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, merged);
  if (strcmp(wait, "receive") == 0 || strcmp(wait, "any") == 0) {
    int source = strcmp(wait, "any") == 0 ? MPI_ANY_SOURCE : 1 - rank;
    if (is_slow_side) MPI_Ssend(&word, 1, MPI_INT, 1 - rank, 0, other);
    else MPI_Recv(&word, 1, MPI_INT, source, 0, other, MPI_STATUS_IGNORE);
  }
}

int main(int argc, char **argv) {
  MPI_Comm parent, others[CHILD_WORLDS], merged[CHILD_WORLDS];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_get_parent(&parent);
  int is_child = parent != MPI_COMM_NULL;
  int sides = is_child ? 1 : CHILD_WORLDS;
  int world = 0;
  for (int i = 0; i < sides; i++) {
    int number = i + 1;
    others[i] = parent;
    if (!is_child)
      MPI_Comm_spawn(argv[0], argv + 1, size, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others[i], MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(others[i], is_child, &merged[i]);
    MPI_Bcast(&number, 1, MPI_INT, 0, merged[i]);
    if (is_child) world = number;
  }
  ready(world * size + rank);

  int is_slow_side = is_child == (strcmp(argv[1], "child") == 0);
  if (is_slow_side && rank == 1) long_work();
  for (int i = 0; i < sides; i++) wait_for_other_side(argv[2], others[i], merged[i], is_slow_side);
  for (int i = 0; i < sides; i++) {
    MPI_Comm_free(&merged[i]);
    MPI_Comm_disconnect(&others[i]);
  }
  MPI_Finalize();
}
