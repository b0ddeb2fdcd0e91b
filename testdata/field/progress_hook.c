/* Legal. MPI runs a function of the program whenever it waits. That sends once a file exists, and ends the wait. */
#include <mpi.h>
#include "ready.h"

static int word;

static int send_when_done(void) {
  static MPI_Request request;
  static int sent;
  static long rounds;
  if (sent || ++rounds % 100000 || access("done", F_OK)) return 0;
  sent = 1;
  MPI_Isend(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
  MPI_Request_free(&request);
  return 1;
}

#ifdef OPEN_MPI
int opal_progress_register(int (*function)(void));

static void install_hook(void) { opal_progress_register(send_when_done); }
#else
static int poll_thing(MPIX_Async_thing thing) { return send_when_done() ? MPIX_ASYNC_DONE : MPIX_ASYNC_NOPROGRESS; }

static void install_hook(void) { MPIX_Async_start(poll_thing, NULL, MPIX_STREAM_NULL); }
#endif

int main(int argc, char **argv) {
  int rank, answer;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) install_hook();
  ready(rank);
  MPI_Recv(&answer, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  MPI_Finalize();
}
