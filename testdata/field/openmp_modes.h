/* For programs whose first argument names a function to run, and whose threads take their steps in a fixed order. */
#include <omp.h>
#include <string.h>

#include "ready.h"

#define MODE(name) \
  if (strcmp(argv[1], #name) == 0) name()

static int steps;

static inline void step(void) { __atomic_add_fetch(&steps, 1, __ATOMIC_SEQ_CST); }

static inline int reached(int wanted) { return __atomic_load_n(&steps, __ATOMIC_SEQ_CST) >= wanted; }

static inline void reach(int wanted) {
  while (!reached(wanted)) usleep(1000);
}
