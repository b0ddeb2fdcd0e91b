//go:build mpi

#include <mpi.h>
#include <omp.h>

#include "_cgo_export.h"

enum { CELLS = 16, TAG_NEVER_SENT = 7, TAG_NEVER_RECEIVED = 8 };

/* Leaves a receive posted, and a message unreceived. */
static void fill_queues(int rank, int size) {
  static double halo[CELLS];
  int next = (rank + 1) % size;
  int previous = (rank + size - 1) % size;
  MPI_Request request;
  MPI_Irecv(halo, CELLS, MPI_DOUBLE, previous, TAG_NEVER_SENT, MPI_COMM_WORLD, &request);
  MPI_Send(halo, 2, MPI_DOUBLE, next, TAG_NEVER_RECEIVED, MPI_COMM_WORLD);
  MPI_Probe(previous, TAG_NEVER_RECEIVED, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Thread 0 stays in a critical section, thread 1 waits for that, and thread 2 goes on to the barrier. */
static void step_for_ever(int rank) {
  static _Atomic int section_taken;
#pragma omp parallel num_threads(3)
  {
    int thread = omp_get_thread_num();
    while (thread == 1 && !section_taken) {
    }
    if (thread < 2) {
#pragma omp critical(boundary)
      {
        step(rank, 0);
        section_taken = 1;
        for (;;) {
          step(rank, 1);
        }
      }
    }
  }
}

void solve(void) {
  int rank, size, provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  fill_queues(rank, size);
  step_for_ever(rank);
}
