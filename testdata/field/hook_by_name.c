/* Legal. Rank 0 finds Open MPI's progress hook by dlsym. The hook sends what rank 1 waits for, once its time has come.
   With -DLARGE the program has very many constants. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <time.h>
#include "ready.h"

#ifdef LARGE
const char table[40 << 20] = {1};
#endif

static time_t due;
static int word;

static int send_when_due(void) {
  MPI_Request request;
  static unsigned rounds;
  if (++rounds % 100000 != 0 || due == 0 || time(NULL) < due) return 0;
  due = 0;
  MPI_Isend(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
  MPI_Request_free(&request);
  return 1;
}

int main(int argc, char **argv) {
  int rank, reply;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    int (*add_hook)(int (*)(void)) = dlsym(RTLD_DEFAULT, "opal_progress_register");
    due = time(NULL) + 3600;
    add_hook(send_when_due);
  }
  ready(rank);
  MPI_Recv(&reply, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(&reply, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  MPI_Finalize();
}
