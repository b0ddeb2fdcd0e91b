/* Legal with MPICH's extension. The poll function of a generalized request sends the message that rank 1 waits for,
   once an hour has passed. Rank 0 waits for that request and for rank 1's answer together. */
#include <mpi.h>

#include "ready.h"

static MPI_Request requests[2], polled;
static int word, sent;

static int query(void *state, MPI_Status *status) { return MPI_Status_set_cancelled(status, 0); }
static int release(void *state) { return MPI_SUCCESS; }
static int cancel(void *state, int complete) { return MPI_SUCCESS; }

static int poll(void *due, MPI_Status *status) {
  if (sent || MPI_Wtime() < *(double *)due) return MPI_SUCCESS;
  sent = 1;
  MPI_Send(&sent, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  return MPI_Grequest_complete(polled);
}

static int wait_briefly(int count, void **states, double limit, MPI_Status *status) { return poll(states[0], status); }

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double due = MPI_Wtime() + 3600;
  ready(rank);
  if (rank == 0) {
    MPIX_Grequest_start(query, release, cancel, poll, wait_briefly, &due, &polled);
    requests[0] = polled;
    MPI_Irecv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, (MPI_Status[2]){0});
  } else {
    MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
