/* In each mode some threads cause a hang, and the others only queue behind them. */
#include <pthread.h>
#include <stdlib.h>

#include "openmp_modes.h"

static omp_lock_t oven, mixer, apron;
static omp_nest_lock_t ledger, till;
static pthread_mutex_t door = PTHREAD_MUTEX_INITIALIZER, gate = PTHREAD_MUTEX_INITIALIZER;
static volatile int done;

__attribute__((noinline)) static void meet(void) {
  ready(0);
#pragma omp barrier
  done++;
}

/* Takes the second lock once the steps have come to a number. The first may be null. */
__attribute__((noinline)) static void take(omp_lock_t *first, omp_lock_t *second, int all) {
  if (!first) {
    reach(all);
    if (omp_get_thread_num() == 0) ready(0);
    omp_set_lock(second);
    done++;
    omp_unset_lock(second);
    return;
  }
  omp_set_lock(first);
  step();
  reach(all);
  omp_set_lock(second);
  done++;
  omp_unset_lock(second);
  omp_unset_lock(first);
}

static void cross(omp_lock_t *a, omp_lock_t *b, omp_lock_t *c, int threads) {
#pragma omp parallel num_threads(threads)
  switch (omp_get_thread_num()) {
    case 0: take(NULL, c, 3); break;
    case 1: take(c, a, 3); break;
    case 2: take(a, b, 3); break;
    case 3: take(b, a, 3); break;
    case 4: break;
    default: long_work();
  }
}

/* Threads 2 and 3 are the cycle. Thread 1 queues behind it with a lock for which thread 0 queues, and 4 is done. */
static void heap(void) {
  omp_lock_t *locks = malloc(3 * sizeof *locks);
  for (int i = 0; i < 3; i++) omp_init_lock(&locks[i]);
  cross(&locks[0], &locks[1], &locks[2], 5);
}

/* The same, but thread 5 could still unset a lock. */
static void beside_work(void) { cross(&oven, &mixer, &apron, 6); }

static void nest_locks(void) {
#pragma omp parallel num_threads(4)
  {
    int me = omp_get_thread_num();
    if (me % 2) {
      omp_set_nest_lock(me == 1 ? &ledger : &till);
      step();
    }
    reach(2);
    if (me == 0) ready(0);
    omp_set_nest_lock(me == 1 ? &till : &ledger);
    done++;
  }
}

/* Thread 2 holds a lock at a barrier, at which thread 3 waits too. */
static void lock_at_barrier(void) {
#pragma omp parallel num_threads(4)
  if (omp_get_thread_num() == 3) {
#pragma omp barrier
  } else {
    if (omp_get_thread_num() != 2) reach(1);
    omp_set_lock(&oven);
    step();
    meet();
    omp_unset_lock(&oven);
  }
}

static void mutex_at_barrier(void) {
#pragma omp parallel num_threads(3)
  {
    if (omp_get_thread_num() != 2) reach(1);
    pthread_mutex_lock(&door);
    step();
    meet();
    pthread_mutex_unlock(&door);
  }
}

/* Thread 1 takes its own mutex again, behind which all others queue. */
static void mutex_twice(void) {
#pragma omp parallel num_threads(4)
  {
    if (omp_get_thread_num() != 1) reach(1);
    pthread_mutex_lock(&gate);
    step();
    ready(0);
    pthread_mutex_lock(&gate);
    done++;
  }
}

/* The turn is thread 0's, which needs a lock that thread 2 holds while it awaits its own turn. */
static void turns(void) {
#pragma omp parallel for ordered schedule(static, 1) num_threads(4)
  for (int i = 0; i < 4; i++) {
    if (i == 2) omp_set_nest_lock(&ledger);
    if (i == 2) step();
    reach(1);
#pragma omp ordered
    if (i == 0) {
      ready(0);
      omp_set_nest_lock(&ledger);
    }
  }
}

static void barrier_in_turn(void) {
#pragma omp parallel for ordered schedule(static, 1) num_threads(3)
  for (int i = 0; i < 6; i++) {
#pragma omp ordered
    if (i == 1) meet();
  }
}

/* Threads 1 and 2 of an inner team are the cycle. Both threads of the outer one only wait for the end. */
static void nested(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
#pragma omp parallel num_threads(4)
    switch (omp_get_thread_num()) {
      case 0: reach(2); ready(0); break;
      case 1: take(&oven, &mixer, 2); break;
      case 2: take(&mixer, &oven, 2); break;
      case 3: take(NULL, &oven, 2); break;
    }
  }
}

/* Only the number of a thread tells that it has set the lock, and will unset it. */
static void by_number(void) {
#pragma omp parallel num_threads(4)
  {
    if (omp_get_thread_num() == 2) {
      omp_set_lock(&oven);
      step();
    }
    reach(1);
    if (omp_get_thread_num() != 2) take(NULL, &oven, 1);
#pragma omp barrier
    if (omp_get_thread_num() == 2) omp_unset_lock(&oven);
  }
}

/* gcc makes the two inner sections one piece of code, which gets its names from registers. */
static void merged_sections(void) {
#pragma omp parallel num_threads(4)
  if (omp_get_thread_num() == 1) {
#pragma omp critical(input)
    {
      step();
      reach(2);
#pragma omp critical(output)
      done++;
    }
  } else if (omp_get_thread_num() == 2) {
#pragma omp critical(output)
    {
      step();
      reach(2);
#pragma omp critical(input)
      done++;
    }
  } else {
    reach(2);
    ready(0);
#pragma omp critical(input)
    done++;
  }
}

int main(int argc, char **argv) {
  omp_init_lock(&oven);
  omp_init_lock(&mixer);
  omp_init_lock(&apron);
  omp_init_nest_lock(&ledger);
  omp_init_nest_lock(&till);
  MODE(heap);
  MODE(beside_work);
  MODE(nest_locks);
  MODE(lock_at_barrier);
  MODE(mutex_at_barrier);
  MODE(mutex_twice);
  MODE(turns);
  MODE(barrier_in_turn);
  MODE(nested);
  MODE(merged_sections);
  MODE(by_number);
  return argc;
}
