// Legal. MPI_Finalize runs two hooks of rank 0 through the C++ bindings. The slow one leaves no frame, and the next sends.
#include <mpi.h>
#include "ready.h"

static int word;

static int slow_flush(MPI::Comm &, int, void *, void *) { return sleep(3600); }

static int report(MPI::Comm &, int, void *, void *) { return MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD); }

static void attach(MPI::Comm::Delete_attr_function *hook) {
  int key = MPI::Comm::Create_keyval(MPI::Comm::NULL_COPY_FN, hook, nullptr);
  MPI::COMM_SELF.Set_attr(key, nullptr);
}

int main(int argc, char **argv) {
  MPI::Init(argc, argv);
  int rank = MPI::COMM_WORLD.Get_rank();
  ready(rank);
  if (rank == 0) {
    attach(report);
    attach(slow_flush);
  } else {
    MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
}
