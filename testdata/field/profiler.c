/* A profiling library wraps some calls.
   before, after, finalize: legal. It flushes its log around a call of rank 0, while rank 1 waits.
   ring: it only passes the calls on, and the program deadlocks.
   With -DBOTH_NAMES it defines names of the profiling interface too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include "ready.h"

#ifdef LIBRARY
#define ORIGINAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static long calls;

__attribute__((noinline)) static void flush_log(const char *moment) {
  int rank;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0 && !strcmp(getenv("MODE"), moment)) long_work();
  calls++;
}

int MPI_Recv(void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Status *status) {
  int error = PMPI_Recv(buffer, count, type, peer, tag, comm, status);
  flush_log("after");
  return error;
}

int MPI_Barrier(MPI_Comm comm) {
  flush_log("before");
  return PMPI_Barrier(comm);
}

int MPI_Finalize(void) {
  int rank, word = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  flush_log("finalize");
  PMPI_Bcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD);
  return ORIGINAL(PMPI_Finalize)();
}

#ifdef BOTH_NAMES
int PMPI_Finalize(void) __attribute__((alias("MPI_Finalize")));

int PMPI_Init(int *argc, char ***argv) { return ORIGINAL(PMPI_Init)(argc, argv); }
#endif

int MPI_Cancel(MPI_Request *request) { return PMPI_Cancel(request); }
#else
int main(int argc, char **argv) {
  int rank, word = 0;
  setenv("MODE", argv[1], 1);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (rank == 1 && strcmp(argv[1], "ring")) MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  else MPI_Recv(&word, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
#endif
