/* Legal. Rank 0 blocks in the kernel inside a call on a file, because another process holds a lock or a lease on it.
   Rank 1 stands for that process, and then waits in MPI. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <string.h>
#include "ready.h"

static const char name[] = "shared.data";

static void hold_file(int by_lease) {
  struct flock whole = {.l_type = F_WRLCK};
  int descriptor = open(name, O_CREAT | O_RDWR, 0600);
  signal(SIGIO, SIG_IGN);
  if (by_lease) fcntl(descriptor, F_SETLEASE, F_WRLCK);
  else fcntl(descriptor, F_SETLK, &whole);
}

int main(int argc, char **argv) {
  int rank, words[2] = {0};
  MPI_Datatype gapped;
  MPI_File file;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1) hold_file(!strcmp(argv[1], "lease"));
  MPI_Barrier(MPI_COMM_WORLD);
  ready(rank);
  if (rank == 0) {
    MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    /* To write around gaps, the library locks the range. */
    MPI_Type_vector(2, 1, 2, MPI_INT, &gapped);
    MPI_Type_commit(&gapped);
    MPI_File_set_view(file, 0, MPI_INT, gapped, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, words, 2, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
