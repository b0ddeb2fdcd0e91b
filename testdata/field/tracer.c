/* A ring of receives, under a library that counts the calls in which MPI's own threads sleep, and passes them on. */
#define _GNU_SOURCE
#ifdef LIBRARY
#include <dlfcn.h>
#include <poll.h>
#include <sys/epoll.h>

static long calls;

int epoll_wait(int set, struct epoll_event *events, int count, int timeout) {
  static int (*original)(int, struct epoll_event *, int, int);
  if (!original) original = dlsym(RTLD_NEXT, "epoll_wait");
  int result = original(set, events, count, timeout);
  __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED);
  return result;
}

/* This one leaves no frame. */
int poll(struct pollfd *descriptors, nfds_t count, int timeout) {
  static int (*original)(struct pollfd *, nfds_t, int);
  if (!original) original = dlsym(RTLD_NEXT, "poll");
  return original(descriptors, count, timeout);
}
#else
#include <mpi.h>
#include "ready.h"

int main(int argc, char **argv) {
  int rank, level, word;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  MPI_Recv(&word, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
#endif
