/* ranks MODE: a job whose ranks each run in a container. With -DOTHER_BUILD it waits at another line. */
#include <fcntl.h>
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "../hangs/ready.h"

static int rank, size;

/* Each rank receives from the next, in a team of two. */
static void ring(void) {
  int value;
#pragma omp parallel num_threads(2)
#pragma omp master
  {
    ready(rank);
#ifdef OTHER_BUILD
    MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* other build */
#else
    MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* first build */
#endif
  }
}

/* The last rank holds a mutex in a file, and sleeps. The others want it. */
static void shared_mutex(void) {
  int file = open("mutex", O_RDWR | O_CREAT, 0600);
  if (ftruncate(file, sizeof(pthread_mutex_t)) != 0) return;
  pthread_mutex_t *mutex = mmap(NULL, sizeof *mutex, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (rank == size - 1) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutex_lock(mutex);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  ready(rank);
  if (rank == size - 1) long_work();
  pthread_mutex_lock(mutex);
}

int main(int argc, char **argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (strcmp(argv[1], "ring") == 0) ring();
  if (strcmp(argv[1], "shared_mutex") == 0) shared_mutex();
  return MPI_Finalize();
}
