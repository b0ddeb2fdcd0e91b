/* A library is a tool of libomp's, and wraps calls of the runtime and of the C library. The mode says where it is slow.
   In the mode watched_cycle it is slow nowhere, and two threads deadlock under its eyes. The others are legal. */
#define _GNU_SOURCE
#include "openmp_modes.h"

enum place { NOWHERE, ACQUIRED, YIELD, BARRIER };
extern _Thread_local enum place slow_in;
extern _Atomic int has_yielded;

#ifdef LIBRARY
#include <dlfcn.h>
#include <sys/syscall.h>

_Thread_local enum place slow_in;
_Atomic int has_yielded;

/* The call of long_work() is a tail call, so no frame of the library's is left. */
static void be_slow_in(enum place place) {
  if (slow_in != place) return;
  slow_in = NOWHERE;
  ready(0);
  long_work();
}

/* The cast lets every compiler make a tail call. */
int sched_yield(void) {
  if (slow_in != YIELD) return ((int (*)(long))syscall)(SYS_sched_yield);
  slow_in = NOWHERE;
  has_yielded = 1;
  ready(0);
  /* This is long_work(), as a tail call. */
  return sleep(3600);
}

void GOMP_barrier(void) {
  void (*real)(void) = dlsym(RTLD_NEXT, "GOMP_barrier");
  be_slow_in(BARRIER);
  real();
}

#ifdef __clang__
#include <omp-tools.h>

static void on_acquired(ompt_mutex_t kind, ompt_wait_id_t lock, const void *code) { be_slow_in(ACQUIRED); }

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
  ompt_set_callback_t set_callback = (ompt_set_callback_t)lookup("ompt_set_callback");
  set_callback(ompt_callback_mutex_acquired, (ompt_callback_t)on_acquired);
  return 1;
}

static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {initialize, finalize};
  return &tool;
}
#endif

#else
static omp_lock_t lock;
static omp_nest_lock_t nests[2];

/* Thread 1 has the lock, and is still inside omp_set_lock. */
static void acquired(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    slow_in = ACQUIRED;
    omp_set_lock(&lock);
    omp_unset_lock(&lock);
  }
}

static void barrier(void) {
#pragma omp parallel num_threads(3)
  {
    if (omp_get_thread_num() == 1) slow_in = BARRIER;
#pragma omp barrier
    step();
  }
}

/* Thread 1 sleeps in the loop of a barrier, which the others then leave. */
static void yield(void) {
#pragma omp parallel num_threads(3)
  {
    if (omp_get_thread_num() == 1) slow_in = YIELD;
    while (slow_in == NOWHERE && !has_yielded) usleep(1000);
#pragma omp barrier
    step();
  }
}

static void watched_cycle(void) {
#pragma omp parallel num_threads(3)
  {
    int number = omp_get_thread_num();
    if (number < 2) omp_set_nest_lock(&nests[number]);
#pragma omp barrier
    if (number < 2) omp_set_nest_lock(&nests[1 - number]);
    ready(0);
    long_work();
  }
}

int main(int argc, char **argv) {
  omp_init_lock(&lock);
  omp_init_nest_lock(&nests[0]);
  omp_init_nest_lock(&nests[1]);
  MODE(acquired);
  MODE(barrier);
  MODE(yield);
  MODE(watched_cycle);
}
#endif
