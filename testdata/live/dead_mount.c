/* dead_mount WAY FOLDER: once the file "go" exists, rank 1 uses a file in FOLDER; the others wait in a barrier.
   With -DALONE there is no MPI. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#ifndef ALONE
#include <mpi.h>
#endif

#include "../hangs/ready.h"

enum { SIZE = 4096, CROWD = 40 };

/* Most pages of a large program are never touched, and so are not in memory. */
const char tables[4 << 20] = {1};

static const char *way;
static char path[4096];
static int file;
static char *mapped;
static volatile char sink;

static int is(const char *wanted) { return strcmp(way, wanted) == 0; }

static void save(void) {
  if (write(file, "data", 4) != 4) perror("the write failed");
}

static void *save_too(void *unused) {
  save();
  return unused;
}

/* FUSE writes a dirty page back when its mapping ends, and keeps the lock on the address space meanwhile. */
static void lock_address_space(void) { mmap(mapped, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0); }

static void save_in_crowd(void) {
  pthread_t thread;
  for (int i = 0; i < CROWD; i++) pthread_create(&thread, NULL, save_too, NULL);
  save();
}

static void save_in_team(void) {
#pragma omp parallel num_threads(3)
  {
#pragma omp single
    save();
  }
}

static void act(void) {
  if (is("write")) save();
  if (is("open")) sink = open(path, O_RDONLY);
  if (is("stat")) sink = stat(path, &(struct stat){0});
  if (is("fault")) sink = *mapped;
  if (is("locked")) lock_address_space();
  if (is("crowd")) save_in_crowd();
  if (is("team")) save_in_team();
  if (is("exec")) execl(path, path, (char *)NULL);
}

static void await_go(int rank) {
  if (is("locked")) *mapped = 1;
  ready(rank);
  while (access("go", F_OK) != 0) usleep(2000);
}

int main(int argc, char **argv) {
  way = argv[1];
  snprintf(path, sizeof path, "%s/data", argv[2]);
  file = open(path, O_RDWR);
  mapped = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
#ifdef ALONE
  await_go(0);
  act();
#else
  int rank;
  MPI_File shared;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (is("mpi-io")) MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDWR, MPI_INFO_NULL, &shared);
  await_go(rank);
  if (rank == 1 && is("mpi-io")) MPI_File_write_at(shared, 0, "data", 4, MPI_CHAR, MPI_STATUS_IGNORE);
  if (rank == 1) act();
  MPI_Barrier(MPI_COMM_WORLD);
#endif
  puts("resumed");
  fflush(stdout);
  long_work();
}
