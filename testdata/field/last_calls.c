/* In each mode a thread waits in the last statement of a region, a task or a helper, which becomes a tail call. */
#include <pthread.h>

#include "openmp_modes.h"

#define HELPER __attribute__((noinline)) void

omp_lock_t oven;
omp_nest_lock_t ledger;
pthread_mutex_t door = PTHREAD_MUTEX_INITIALIZER;
volatile int way, done;

HELPER meet(void) {
  ready(0);
#pragma omp barrier
}

HELPER report(void) {
  done++;
  meet();
}

HELPER finish(void) {
  done++;
  report();
}

HELPER gather(void) {
  ready(1 - way);
#pragma omp barrier
}

HELPER either(void) {
  if (way) gather();
  else meet();
}

void (*volatile hook)(void) = meet;

HELPER through_hook(void) {
  if (way) gather();
  else hook();
}

HELPER by_switch(void) {
  switch (way) {
    case 0: meet(); break;
    case 1: puts("one"); break;
    case 2: done = 7; break;
    case 3: sleep(1); break;
    case 4: fflush(stdout); break;
    case 5: done += 3; break;
  }
}

HELPER heat(void) {
  ready(0);
  omp_set_lock(&oven);
}

HELPER enter(void) {
  ready(0);
  pthread_mutex_lock(&door);
}

HELPER come_in(void) {
  done++;
  enter();
}

HELPER collect(void) {
  ready(0);
#pragma omp taskwait
}

#define ON_THREAD_1(name, statement) \
  static void name(void) { _Pragma("omp parallel num_threads(3)") if (omp_get_thread_num() == 1) statement; }

ON_THREAD_1(chain, finish())
ON_THREAD_1(chain_with_caller, (finish(), done++))
ON_THREAD_1(ambiguous, either())
ON_THREAD_1(ambiguous_with_caller, (either(), done++))
ON_THREAD_1(pointer, through_hook())
ON_THREAD_1(pointer_with_caller, (hook(), done++))
ON_THREAD_1(table, by_switch())
ON_THREAD_1(lock, heat())
ON_THREAD_1(mutex, come_in())
ON_THREAD_1(mutex_with_caller, (come_in(), done++))

static void region(void) {
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 0) {
    ready(0);
#pragma omp barrier
  }
}

/* Thread 1 runs a task that ends by taking a lock, which thread 0 holds while it waits for that task. */
static void tasks(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    omp_set_nest_lock(&ledger);
#pragma omp task
    {
      step();
      omp_set_nest_lock(&ledger);
    }
    reach(1);
    collect();
  }
}

static void group(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
#pragma omp taskgroup
    {
#pragma omp task
      {
        step();
        heat();
      }
      reach(1);
    }
  }
}

int main(int argc, char **argv) {
  omp_init_lock(&oven);
  omp_init_nest_lock(&ledger);
  omp_set_lock(&oven);
  pthread_mutex_lock(&door);
  MODE(chain);
  MODE(chain_with_caller);
  MODE(ambiguous);
  MODE(ambiguous_with_caller);
  MODE(pointer);
  MODE(pointer_with_caller);
  MODE(table);
  MODE(lock);
  MODE(mutex);
  MODE(mutex_with_caller);
  MODE(region);
  MODE(tasks);
  MODE(group);
  return argc;
}
