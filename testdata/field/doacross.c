/* Doacross loops: doacross SHAPE FAULT. OMP_SCHEDULE gives the schedule. */
#include <omp.h>
#include <string.h>
#include "ready.h"

static const char *fault;
static volatile long rows = 12, vast = 1L << 31;

static int is(const char *name) { return strcmp(fault, name) == 0; }

/* Gives 1 if the iteration leaves out its source. */
static int skips(int is_faulty) {
  if (is_faulty && is("slow")) long_work();
  return is_faulty && is("skip");
}

static void line(void) {
#pragma omp for ordered(1) schedule(runtime)
  for (long i = 0; i < rows; i++) {
#pragma omp ordered depend(sink : i - 1)
    if (skips(i == 0)) continue;
#pragma omp ordered depend(source)
  }
}

static void unsigned_line(void) {
  unsigned long long end = rows;
#pragma omp for ordered(1) schedule(runtime)
  for (unsigned long long i = 1; i < end; i++) {
#pragma omp ordered depend(sink : i - 1)
    if (skips(i == 1)) continue;
#pragma omp ordered depend(source)
  }
}

static void wavefront(void) {
#pragma omp for ordered(2) schedule(runtime)
  for (long i = 0; i < rows; i++)
    for (long j = 0; j < rows; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
      if (skips(i == 0 && j == rows - 1)) continue;
#pragma omp ordered depend(source)
    }
}

/* Its iterations have more numbers than fit into a word, so libgomp compares them one dimension at a time.
   libomp would need a bit for each. */
static void vast_cube(void) {
#pragma omp for ordered(3) schedule(runtime)
  for (long i = 0; i < rows; i++)
    for (long j = 0; j < vast; j++)
      for (long k = 0; k < vast; k++) {
#pragma omp ordered depend(sink : i - 1, j, k + 5) depend(sink : i, j, k - 1)
        if (skips(i == 0 && k == 2)) continue;
#pragma omp ordered depend(source)
      }
}

/* Thread 1 takes a lock into its wait, and the iteration that it waits for needs that lock. */
static void locked(void) {
  static omp_nest_lock_t table;
#pragma omp single
  omp_init_nest_lock(&table);
  if (omp_get_thread_num() == 1) omp_set_nest_lock(&table);
#pragma omp barrier
#pragma omp for ordered(1) schedule(static, 1)
  for (long i = 0; i < rows; i++) {
#pragma omp ordered depend(sink : i - 1)
    omp_set_nest_lock(&table);
    omp_unset_nest_lock(&table);
#pragma omp ordered depend(source)
  }
}

/* Every thread waits nearly all the time, and the loops never end. */
static void healthy(void) {
  for (;;) {
    line();
    wavefront();
  }
}

int main(int argc, char **argv) {
  const char *shape = argv[1];
  fault = argc > 2 ? argv[2] : "";
#pragma omp parallel num_threads(strcmp(shape, "healthy") == 0 ? 2 : 3)
  {
#pragma omp single
    ready(0);
    if (strcmp(shape, "line") == 0) line();
    if (strcmp(shape, "unsigned") == 0) unsigned_line();
    if (strcmp(shape, "wavefront") == 0) wavefront();
    if (strcmp(shape, "vast") == 0) vast_cube();
    if (strcmp(shape, "locked") == 0) locked();
    if (strcmp(shape, "healthy") == 0) healthy();
  }
}
