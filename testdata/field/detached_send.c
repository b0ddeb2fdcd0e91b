/* Both ranks receive, and on rank 0 a task that depends on a detached one sends. A signal handler fulfils the event.
   In the mode fulfilled_cycle that is over before a barrier, and nothing is left to send: a deadlock. */
#include <mpi.h>
#include <signal.h>

#include "openmp_modes.h"

static omp_event_handle_t pending;
static int data;

static void on_alarm(int number) { omp_fulfill_event(pending); }

static void receive_from(int peer) {
  int answer;
  ready(1 - peer);
  MPI_Recv(&answer, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void detach_and_send(void) {
  omp_event_handle_t event;
#pragma omp task detach(event) depend(out : data)
  step();
#pragma omp task depend(in : data)
  MPI_Send(&data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  pending = event;
  alarm(3600);
}

/* The task that has made the two is gone. */
static void orphans(void) {
#pragma omp parallel num_threads(2)
#pragma omp master
  {
#pragma omp task
    detach_and_send();
    reach(1);
    receive_from(1);
  }
}

static void fulfilled_cycle(void) {
#pragma omp parallel num_threads(2)
  {
#pragma omp master
    {
      omp_event_handle_t event;
#pragma omp task detach(event)
      step();
      reach(1);
      omp_fulfill_event(event);
    }
#pragma omp barrier
#pragma omp master
    receive_from(1);
  }
}

int main(int argc, char **argv) {
  int rank, level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  signal(SIGALRM, on_alarm);
  if (rank == 0) {
    MODE(orphans);
    MODE(fulfilled_cycle);
  } else {
    receive_from(0);
    MPI_Send(&data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
