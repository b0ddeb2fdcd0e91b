/* steady SECONDS: reduces for that long, and prints the share of the time that went in rounds of over 200 us.
   The first fifth is not counted, since whoever observes it starts up then. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "../hangs/ready.h"

int main(int argc, char **argv) {
  int rank, over = 0;
  long rounds = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  double seconds = atof(argv[1]), start = MPI_Wtime(), last = start, lost = 0;
  for (; !over; rounds++) {
    double now = MPI_Wtime();
    if (now - last > 200e-6 && last - start > seconds / 5) lost += now - last;
    last = now;
    over = now - start > seconds;
    MPI_Allreduce(MPI_IN_PLACE, &over, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("%ld rounds, %f lost\n", rounds, lost / (last - start) / 0.8);
  return MPI_Finalize();
}
