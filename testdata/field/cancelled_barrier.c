/* Thread 0 holds a lock at a barrier, which thread 1 cannot reach without that lock. Thread 2 cancels the region, and
   thread 0 unlocks as it leaves. Without OMP_CANCELLATION=true, and in the mode plain, it is a deadlock. */
#include "openmp_modes.h"

static omp_nest_lock_t lock;

static void unlock_if_held(int *held) {
  if (*held) omp_unset_nest_lock(&lock);
}

/* Returns whether this thread has kept the lock. */
static int prepare(void) {
  if (omp_get_thread_num() == 0) {
    omp_set_nest_lock(&lock);
    step();
    return 1;
  }
  reach(1);
  if (omp_get_thread_num() == 1) {
    ready(0);
    omp_set_nest_lock(&lock);
    omp_unset_nest_lock(&lock);
  } else {
    long_work();
  }
  return 0;
}

static void barrier(void) {
#pragma omp parallel num_threads(3)
  {
    __attribute__((cleanup(unlock_if_held))) int held = prepare();
#pragma omp cancel parallel if (omp_get_thread_num() == 2)
#pragma omp barrier
  }
}

static void loop(void) {
#pragma omp parallel num_threads(3)
  {
    __attribute__((cleanup(unlock_if_held))) int held = prepare();
#pragma omp cancel parallel if (omp_get_thread_num() == 2)
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 3; i++) step();
  }
}

static void sections(void) {
#pragma omp parallel num_threads(3)
  {
    __attribute__((cleanup(unlock_if_held))) int held = prepare();
#pragma omp cancel parallel if (omp_get_thread_num() == 2)
#pragma omp sections
    {
      step();
#pragma omp section
      step();
    }
  }
}

/* This region has no cancel construct, though the program has. */
static void plain(void) {
#pragma omp parallel num_threads(3)
  {
    __attribute__((cleanup(unlock_if_held))) int held = prepare();
#pragma omp barrier
  }
}

/* The second task would need the lock, but the first has it discarded. */
static void taskgroup(void) {
#pragma omp parallel num_threads(2)
#pragma omp master
  {
    omp_set_nest_lock(&lock);
#pragma omp taskgroup
    {
#pragma omp task depend(out : steps)
      {
        step();
        ready(0);
        long_work();
#pragma omp cancel taskgroup
      }
#pragma omp task depend(in : steps)
      omp_set_nest_lock(&lock);
      reach(1);
    }
    omp_unset_nest_lock(&lock);
  }
}

int main(int argc, char **argv) {
  omp_init_nest_lock(&lock);
  MODE(barrier);
  MODE(loop);
  MODE(sections);
  MODE(plain);
  MODE(taskgroup);
}
