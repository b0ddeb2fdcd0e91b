// Rank 1 skips a reduction, and receives in a thread that it joins.
#include <mpi.h>

#include <thread>

#include "../hangs/ready.h"

int main(int argc, char **argv) {
  int provided, rank, total = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (rank == 1) {
    std::thread receiver([&] {
      MPI_Recv(&total, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);  // strays
      total++;
    });
    receiver.join();
  } else {
    MPI_Allreduce(&rank, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);  // reduces
  }
  return MPI_Finalize();
}
