//go:build mpi

#include <mpi.h>
#include <omp.h>

#include "_cgo_export.h"

/* Leaves a receive posted and a message unreceived. Then one thread of three keeps a critical section. */
void solve(void) {
  static double halo[16];
  static _Atomic int inside;
  int rank, size, provided;
  MPI_Request request;
  MPI_Init_thread(0, 0, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  MPI_Irecv(halo, 16, MPI_DOUBLE, previous, 7, MPI_COMM_WORLD, &request);
  MPI_Send(halo, 2, MPI_DOUBLE, next, 8, MPI_COMM_WORLD);
  MPI_Probe(previous, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() < 2) {
    while (omp_get_thread_num() == 1 && !inside) {
    }
#pragma omp critical(boundary)
    for (int count = 0;; count = inside = 1) step(rank, count);
  }
}
