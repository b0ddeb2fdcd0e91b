/* Legal. One thread of rank 0 makes progress, and is held up there in the operator of an MPI_Ireduce. Its other thread
   sleeps in MPI_Recv, although rank 1 has sent. With an argument that send is synchronous, and else rank 1 is done. */
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>

#include "ready.h"

static sem_t in_operator;
static int rank;

static void slow_sum(void *in, void *inout, int *count, MPI_Datatype *type) {
  if (rank == 0) {
    sem_post(&in_operator);
    long_work();
  }
  *(int *)inout += *(int *)in;
}

static void *receive(void *unused) {
  int word;
  sem_wait(&in_operator);
  ready(rank);
  MPI_Recv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return unused;
}

int main(int argc, char **argv) {
  int provided, sum;
  MPI_Op op;
  MPI_Request request;
  pthread_t receiver;
  sem_init(&in_operator, 0, 0);
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Op_create(slow_sum, 1, &op);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) pthread_create(&receiver, NULL, receive, NULL);
  /* The pauses only make the telling order likely. */
  if (rank == 1) usleep(50000);
  MPI_Ireduce(&rank, &sum, 1, MPI_INT, op, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == 1) {
    usleep(50000);
    ready(rank);
    if (argc > 1) MPI_Ssend(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    else MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  if (rank == 0) pthread_join(receiver, NULL);
  MPI_Finalize();
}
