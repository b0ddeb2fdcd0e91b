/* A member is missing from a barrier: barriers CONSTRUCT MEMBER [slow].
   It waits for a lock that thread 0 or 1 has taken into the barrier or, if it is slow, it only works for long. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include "ready.h"

static const char *construct;
static int missing, slow;
static omp_lock_t table;
static volatile int gives_up;

static int is(const char *name) { return strcmp(construct, name) == 0; }

static void come_late(void) {
  if (omp_get_thread_num() != missing) return;
  if (slow) long_work();
  omp_set_lock(&table);
}

/* The barriers before the last one move every counter away from its first value. */
static void prepare(void) {
  for (int i = 0; i < 4; i++) {
#pragma omp barrier
  }
  if (omp_get_thread_num() == (missing == 0) && !slow) omp_set_lock(&table);
#pragma omp barrier
  come_late();
}

static int plain(int size) {
  int sum = 0;
#pragma omp parallel num_threads(size)
  {
    prepare();
    if (is("barrier")) {
#pragma omp barrier
    } else if (is("reduction")) {
#pragma omp for reduction(+ : sum)
      for (int i = 0; i < size; i++) sum += i;
    } else if (is("copyprivate")) {
      int shared;
#pragma omp single copyprivate(shared)
      shared = 1;
      gives_up = shared - 1;
    }
    gives_up = 0;
  }
  return sum;
}

static int reducing(int size) {
  int sum = 0;
#pragma omp parallel num_threads(size) reduction(+ : sum)
  {
    prepare();
    sum++;
  }
  return sum;
}

static void cancellable(int size) {
#pragma omp parallel num_threads(size)
  {
    prepare();
#pragma omp cancel parallel if (gives_up)
#pragma omp barrier
    gives_up = 0;
  }
}

static void nested(int size) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) plain(size);
}

/* One thread takes the lock through a barrier. The others want it as soon as they have left, while it may not have. */
static void healthy(void) {
  for (;;) {
#pragma omp parallel num_threads(2)
    for (int holder = 0; holder < 2; holder++) {
      if (omp_get_thread_num() == holder) omp_set_lock(&table);
#pragma omp barrier
      if (omp_get_thread_num() != holder) omp_set_lock(&table);
      omp_unset_lock(&table);
#pragma omp barrier
    }
  }
}

int main(int argc, char **argv) {
  /* With more than four threads libomp reduces in a barrier, and its trees have inner nodes. */
  const int size = 6;
  construct = argv[1];
  missing = atoi(argv[2]);
  slow = argc > 3;
  omp_init_lock(&table);
#pragma omp parallel num_threads(is("healthy") ? 2 : size + 1)
  gives_up = 0;
  ready(0);
  if (is("healthy")) healthy();
  if (is("cancellable")) cancellable(size);
  if (is("nested")) nested(size);
  return is("reducing") ? reducing(size) : plain(size);
}
