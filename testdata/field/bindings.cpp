// Rank 0 waits for a rank that has finalized, beside a thread that works. Open MPI 4's mpi.h makes it import MPI_Cancel.
// That is a deadlock. With -DBY_C or -DBY_CXX the thread cancels the request in the end, and the program is legal.
#include <mpi.h>
#include <thread>
#include "ready.h"

int main(int argc, char **argv) {
  int rank, level, word;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (rank == 0) {
    MPI_Request request;
#ifdef BY_CXX
    MPI::Request object = MPI::COMM_WORLD.Irecv(&word, 1, MPI::INT, 1, 0);
    request = object;
#else
    MPI_Irecv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
#endif
    std::thread worker([=]() mutable {
      long_work();
#ifdef BY_C
      MPI_Cancel(&request);
#elif defined BY_CXX
      object.Cancel();
#endif
    });
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    worker.join();
  }
  MPI_Finalize();
}
