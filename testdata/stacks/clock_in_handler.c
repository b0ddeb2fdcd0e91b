/* A signal handler inside a parallel region reads the clock for ever, through a PLT stub and the vdso. */
#include <omp.h>
#include <signal.h>
#include <time.h>

#include "../hangs/ready.h"

static void on_signal(int signal) {
  struct timespec now;
  ready(0);
  for (;;) clock_gettime(CLOCK_MONOTONIC, &now);
}

static volatile int status;

__attribute__((noinline)) void take_signal(void) {
#ifdef __ARM_FEATURE_SVE
  /* The size of this frame then depends on the length of the processor's vectors. */
  volatile __SVFloat64_t vector;
  __asm__ volatile("" : : "r"(&vector));
#endif
  status = raise(SIGUSR1);
}

int main(void) {
  signal(SIGUSR1, on_signal);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) take_signal();
  return status;
}
