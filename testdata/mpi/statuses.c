/* One request in each state on rank 0, which then waits for tags 8 and 9. Rank 1 leaves MPI with a transfer half done,
 * so rank 0's three later messages to it stay in flight. Rank 2 probes. The optional argument asks for threads. */
#include <mpi.h>

#include "../hangs/ready.h"

enum { LARGE = 1 << 18 };

int main(int argc, char **argv) {
  static int large[2 * LARGE], small[16];
  static char attached[8 * LARGE];
  int rank, provided, done = 0;
  MPI_Request r[12];
  MPI_Datatype gaps;
  MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  /* Data with gaps cannot be fetched by the receiver alone. */
  MPI_Type_vector(LARGE, 1, 2, MPI_INT, &gaps);
  MPI_Type_commit(&gaps);

  if (rank == 0) {
    MPI_Irecv(small, 4, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &r[0]);
    while (!done) MPI_Request_get_status(r[0], &done, MPI_STATUS_IGNORE);
    MPI_Irecv(small, 1, MPI_INT, 1, 2, MPI_COMM_WORLD, &r[1]);
    MPI_Cancel(&r[1]);
    MPI_Irecv(small, 1, MPI_INT, 1, 3, MPI_COMM_WORLD, &r[2]);
    MPI_Request_free(&r[2]);
    MPI_Rsend_init(small, 1, MPI_INT, 2, 4, MPI_COMM_WORLD, &r[3]);
    MPI_Buffer_attach(attached, sizeof attached);
    MPI_Bsend(large, LARGE, MPI_INT, 2, 5, MPI_COMM_WORLD);
    /* Rank 1 has made its last MPI call once it has made this file. */
    while (access("left", F_OK) != 0) MPI_Iprobe(1, 99, MPI_COMM_WORLD, &done, MPI_STATUS_IGNORE);
    MPI_Irecv(large, LARGE, MPI_INT, 1, MPI_ANY_TAG, MPI_COMM_WORLD, &r[4]);
    for (int i = 0; i < 3; i++) MPI_Send(small, 1, MPI_INT, 1, 7, MPI_COMM_WORLD);
    MPI_Irecv(small, 1, MPI_INT, 2, 8, MPI_COMM_WORLD, &r[5]);
    MPI_Irecv(small, 1, MPI_INT, 2, 9, MPI_COMM_WORLD, &r[6]);
    ready(rank);
    MPI_Waitany(2, &r[5], &done, MPI_STATUS_IGNORE);
  } else if (rank == 1) {
    MPI_Ssend(small, 2, MPI_INT, 0, 1, MPI_COMM_WORLD);
    MPI_Isend(large, 1, gaps, 0, 6, MPI_COMM_WORLD, &r[0]);
    fclose(fopen("left", "w"));
    ready(rank);
    long_work();
  } else {
    ready(rank);
    MPI_Probe(0, 10, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
  return 0;
}
