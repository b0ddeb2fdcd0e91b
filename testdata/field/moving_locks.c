/* moving_locks MODE LOCK: an untied task takes a lock on thread 0 and leaves that thread. It needs clang and libomp.
   The modes that end in _cycle are deadlocks, and the others are legal. */
#include "openmp_modes.h"

static omp_lock_t simple;
static omp_nest_lock_t nest, other;
static int uses_nest;

static void take(void) {
  if (uses_nest) omp_set_nest_lock(&nest);
  else omp_set_lock(&simple);
}

static void release(void) {
  if (uses_nest) omp_unset_nest_lock(&nest);
  else omp_unset_lock(&simple);
}

static void take_and_release(void) {
  take();
  release();
}

/* In a function of its own, a scheduling point suspends an untied task and does not move it. */
__attribute__((noinline)) static void yield_until(int wanted) {
  while (!reached(wanted)) {
#pragma omp taskyield
  }
}

/* Returns at step 1, with the task in a queue and the lock taken. At step 2 another thread has gone on with it. */
static void start_holder(void (*while_holding)(void)) {
#pragma omp task untied
  {
    take();
    step();
#pragma omp taskyield
    step();
    while_holding();
    release();
  }
  yield_until(1);
}

static void move_to_thread_1(void (*while_holding)(void)) {
  if (omp_get_thread_num() == 0) {
    start_holder(while_holding);
    reach(2);
  } else if (omp_get_thread_num() == 1) {
    reach(1);
  } else {
    reach(2);
  }
}

static void moved(void) {
#pragma omp parallel num_threads(3)
  {
    move_to_thread_1(long_work);
    if (omp_get_thread_num() == 2) {
      ready(0);
      take_and_release();
    }
  }
}

static void yield_to_stranger(void) { yield_until(3); }

/* Thread 1 suspends the holder for a tied task that is no relative of it. */
static void suspended(void) {
#pragma omp parallel num_threads(3)
  {
    move_to_thread_1(yield_to_stranger);
    if (omp_get_thread_num() == 0) {
#pragma omp task
      {
        step();
        long_work();
      }
      reach(3);
    } else if (omp_get_thread_num() == 2) {
      reach(3);
      ready(0);
      take_and_release();
    }
  }
}

static void nothing(void) {}

/* Threads 0 and 2 seem to wait for each other. The holder stays in its queue until thread 1 comes for it. */
static void queued(void) {
#pragma omp parallel num_threads(3)
  {
    if (omp_get_thread_num() == 2) omp_set_nest_lock(&other);
#pragma omp barrier
    if (omp_get_thread_num() == 0) {
      start_holder(nothing);
      omp_set_nest_lock(&other);
      omp_unset_nest_lock(&other);
    } else if (omp_get_thread_num() == 1) {
      long_work();
    } else {
      reach(1);
      ready(0);
      take_and_release();
      omp_unset_nest_lock(&other);
    }
  }
}

static void critical(void) {
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 0) {
#pragma omp task untied
#pragma omp critical(grid) hint(omp_sync_hint_uncontended)
    {
      step();
#pragma omp taskyield
      step();
      long_work();
    }
    yield_until(1);
    reach(2);
  } else if (omp_get_thread_num() == 1) {
    reach(1);
  } else {
    reach(2);
    ready(0);
#pragma omp critical(grid) hint(omp_sync_hint_uncontended)
    step();
  }
}

static void take_other(void) { omp_set_nest_lock(&other); }

/* The task that has moved and thread 2 wait for each other. Thread 3 is free, and has no task that could help. */
static void moved_cycle(void) {
#pragma omp parallel num_threads(4)
  {
    if (omp_get_thread_num() == 2) take_other();
#pragma omp barrier
    move_to_thread_1(take_other);
    if (omp_get_thread_num() == 2) {
      ready(0);
      take();
    } else if (omp_get_thread_num() == 3) {
      long_work();
    }
  }
}

/* Two tied tasks wait for each other, while a third works. The untied one has ended. */
static void tied_cycle(void) {
#pragma omp parallel num_threads(3)
  {
#pragma omp task untied
    take_and_release();
#pragma omp taskwait
    step();
    reach(3);
#pragma omp task
    {
      int number = omp_get_thread_num();
      if (number == 0) take();
      if (number == 1) take_other();
      step();
      reach(6);
      if (number == 0) take_other();
      if (number == 1) take();
      ready(0);
      long_work();
    }
  }
}

int main(int argc, char **argv) {
  uses_nest = strcmp(argv[2], "nest") == 0;
  omp_init_nest_lock(&nest);
  omp_init_nest_lock(&other);
  if (strcmp(argv[2], "hinted") == 0) omp_init_lock_with_hint(&simple, omp_sync_hint_uncontended);
  else omp_init_lock(&simple);
  MODE(moved);
  MODE(suspended);
  MODE(queued);
  MODE(critical);
  MODE(moved_cycle);
  MODE(tied_cycle);
}
