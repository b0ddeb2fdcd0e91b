/* Each rank keeps scalable vectors across a call, in which all receive first. */
#include <arm_sve.h>
#include <mpi.h>

#include "ready.h"

double halo[64];

__attribute__((noinline)) svfloat64_t exchange(svfloat64_t own, int left) {
  MPI_Recv(halo, 64, MPI_DOUBLE, left, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return svadd_x(svptrue_b64(), own, svld1(svptrue_b64(), halo));
}

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  ready(rank);
  svst1(svptrue_b64(), halo, exchange(svdup_f64(rank), (rank + size - 1) % size));
  return MPI_Finalize();
}
