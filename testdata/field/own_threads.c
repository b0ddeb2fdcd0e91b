/* Legal. A thread of the program shows only frames of libraries that MPI uses too. The argument names the case. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <sys/time.h>
#include "ready.h"

typedef void *(*start_routine)(void *);
typedef void (*timer_function)(int, short, void *);

static int word;

static void send_late(int descriptor, short events, void *unused) { MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD); }

/* The thread's start routine is libevent's own loop, in which a timer sends. */
static pthread_t start_event_loop(void) {
  const short on_timeout = 1;
  struct timeval hour = {.tv_sec = 3600};
  pthread_t thread;
  void *library = dlopen("libevent_core-2.1.so.7", RTLD_NOW);
  void *(*new_base)(void) = dlsym(library, "event_base_new");
  int (*once)(void *, int, short, timer_function, void *, struct timeval *) = dlsym(library, "event_base_once");
  void *base = new_base();
  once(base, -1, on_timeout, send_late, NULL, &hour);
  pthread_create(&thread, NULL, (start_routine)dlsym(library, "event_base_dispatch"), base);
  return thread;
}

/* The thread's start routine is MPI_Barrier itself. */
static pthread_t start_barrier(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, (start_routine)MPI_Barrier, (void *)(long)MPI_COMM_WORLD);
  return thread;
}

int main(int argc, char **argv) {
  int rank, level, answer;
  int by_timer = !strcmp(argv[1], "timer");
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (rank == 0) {
    pthread_t thread = by_timer ? start_event_loop() : start_barrier();
    MPI_Recv(&answer, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    pthread_join(thread, NULL);
  } else {
    if (rank == 2) long_work();
    if (by_timer) MPI_Recv(&answer, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
