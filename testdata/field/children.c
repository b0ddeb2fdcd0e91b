/* Rank 1 waits for a child in the way that argv[1] names, and the others wait in a barrier. argv[2] is a FIFO. */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "ready.h"

static char block[512];
static volatile long steps;
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;

static void compute(void) {
  for (;;)
    steps++;
}

static void stop_itself(void) { raise(SIGSTOP); }

static void open_fifo(void) { open(getenv("FIFO"), O_RDONLY); }

static void lock_cache(void) { pthread_mutex_lock(&cache_lock); }

static void *hold_cache(void *locked) {
  lock_cache();
  pthread_barrier_wait(locked);
  pthread_barrier_wait(locked);
  pthread_mutex_unlock(&cache_lock);
  return NULL;
}

static void open_region(void) {
#pragma omp parallel num_threads(3)
  steps++;
}

static pid_t start(void (*work)(void)) {
  pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  return child;
}

static void await(pid_t child) { waitpid(child, NULL, 0); }

static int ends[2];

static void write_much(void) {
  close(ends[0]);
  for (int i = 0; i < 1000; i++)
    if (write(ends[1], block, sizeof block) < 0)
      return;
}

static void read_all(void) {
  close(ends[1]);
  while (read(ends[0], block, sizeof block) > 0)
    continue;
}

static void wait_before_reading(void) {
  pid_t child = start(write_much);
  close(ends[1]);
  await(child);
}

/* The child inherits the mutex, but not the thread that holds it. */
static void fork_while_locked(void) {
  pthread_barrier_t locked;
  pthread_barrier_init(&locked, NULL, 2);
  pthread_t holder;
  pthread_create(&holder, NULL, hold_cache, &locked);
  pthread_barrier_wait(&locked);
  pid_t child = start(lock_cache);
  pthread_barrier_wait(&locked);
  pthread_join(holder, NULL);
  await(child);
}

static void fork_after_region(void) {
  open_region();
  await(start(open_region));
}

static void read_from_command(void) {
  FILE *output = popen("cat $FIFO | sort", "r");
  fgetc(output);
}

int main(int argc, char **argv) {
  if (argc > 2)
    setenv("FIFO", argv[2], 1);
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char *way = rank == 1 ? argv[1] : "";
  if (pipe(ends) != 0)
    return 1;
  ready(rank);

  if (strcmp(way, "computes") == 0)
    await(start(compute));
  if (strcmp(way, "stopped") == 0)
    await(start(stop_itself));
  if (strcmp(way, "fifo") == 0)
    await(start(open_fifo));
  if (strcmp(way, "full") == 0)
    wait_before_reading();
  if (strcmp(way, "unclosed") == 0)
    await(start(read_all));
  if (strcmp(way, "mutex") == 0)
    fork_while_locked();
  if (strcmp(way, "workers") == 0)
    fork_after_region();
  if (strcmp(way, "popen") == 0)
    read_from_command();
  if (strcmp(way, "background") == 0 && system("cat $FIFO & wait") != 0)
    return 1;

  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
