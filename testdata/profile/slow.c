/* Healthy jobs that are slow in known ways. The first argument says which. Their work is time spent asleep, so that
   it takes the same on a machine with fewer cores than ranks. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../hangs/ready.h"

static int rank, size;
static volatile long sink;

#define STEP(name)                                     \
  __attribute__((noinline)) void name(int duration) { \
    usleep(1000 * duration);                           \
    sink++;                                            \
  }
STEP(smooth)
STEP(refine)

/* Rank 2 refines as well, and the delay travels down the line. */
static void pipeline(void) {
  int token = 0;
  if (rank > 0) MPI_Recv(&token, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  smooth(2);
  if (rank == 2) refine(60);
  if (rank < size - 1) MPI_Ssend(&token, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
}

/* The last rank never waits either, but nobody needs it. */
static void bystander(MPI_Comm workers) {
  smooth(2);
  if (rank == 1) refine(60);
  if (rank != size - 1) MPI_Barrier(workers);
}

/* The others wait for rank 3 by tests, and are hardly ever in MPI. */
static void polling(void) {
  MPI_Request request;
  int done;
  if (rank == 3) refine(60);
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  do {
    usleep(500);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  } while (!done);
}

static void bind_to_first_core(void) {
  cpu_set_t cores;
  sched_getaffinity(getppid(), sizeof cores, &cores);
  int first = 0;
  while (!CPU_ISSET(first, &cores)) first++;
  CPU_ZERO(&cores);
  CPU_SET(first, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

/* Reads a file that it has just had the kernel forget. */
static void fetch_pages(const char *path) {
  enum { length = 1 << 20 };
  int file = open(path, O_RDONLY);
  posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
  char *pages = mmap(NULL, length, PROT_READ, MAP_SHARED, file, 0);
  madvise(pages, length, MADV_RANDOM);
  for (int at = 0; at < length; at += 4096) sink += pages[at];
  munmap(pages, length);
  close(file);
}

int main(int argc, char **argv) {
  MPI_Comm workers;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_split(MPI_COMM_WORLD, rank == size - 1, rank, &workers);
  const char *mode = argv[1];
  if (!strcmp(mode, "one_core")) bind_to_first_core();
  ready(rank);
  for (;;) {
    if (!strcmp(mode, "pipeline")) pipeline();
    if (!strcmp(mode, "bystander")) bystander(workers);
    if (!strcmp(mode, "polling")) polling();
    if (!strcmp(mode, "paging")) rank == 1 ? fetch_pages(argv[2]) : smooth(100);
  }
}
