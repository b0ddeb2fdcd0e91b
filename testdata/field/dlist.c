/* Legal. A library cancels the receive that rank 0 waits for. It finds MPI_Cancel by dlsym, and its name begins as libdl's does.
   With -DLARGE it has very many constants. With -DWRAPS it wraps MPI_Cancel, as a profiler does, and needs no dlsym. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include "ready.h"

void *cancel_later(void *request);

#ifdef LIBRARY
#ifdef LARGE
const char table[40 << 20] = {1};
#endif

#ifdef WRAPS
int MPI_Cancel(MPI_Request *request) { return PMPI_Cancel(request); }
#define FIND(function) function
#else
#define FIND(function) dlsym(RTLD_DEFAULT, #function)
#endif

void *cancel_later(void *request) {
  int (*cancel)(MPI_Request *) = FIND(MPI_Cancel);
  long_work();
  cancel(request);
  return NULL;
}
#else
int main(int argc, char **argv) {
  int rank, level, word;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (rank == 0) {
    MPI_Request request, copy;
    pthread_t canceller;
    MPI_Irecv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    copy = request;
    pthread_create(&canceller, NULL, cancel_later, &copy);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    pthread_join(canceller, NULL);
  }
  MPI_Finalize();
}
#endif
