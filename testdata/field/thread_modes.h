/* For threaded programs whose first argument names a function to run. */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "ready.h"

#define MODE(name) \
  if (strcmp(argv[1], #name) == 0) name()

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static sem_t items;

static inline pthread_t spawn(void *(*routine)(void *)) {
  pthread_t thread;
  pthread_create(&thread, NULL, routine, NULL);
  return thread;
}

static inline void *idle_in_pool(void *unused) {
  pthread_mutex_lock(&queue_lock);
  for (;;) pthread_cond_wait(&work, &queue_lock);
  return unused;
}

static inline struct timespec in_an_hour(void) { return (struct timespec){.tv_sec = time(NULL) + 3600}; }

static inline void *shared_memory(size_t size) {
  return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}
