// Legal. The runtime calls the program's code from inside a construct that waits, and that code is slow.
// Where long_work() comes last, a tail call leaves no frame of the program's.
#include <pthread.h>
#include <signal.h>

#include "openmp_modes.h"

static void slow_on(int number) {
  if (omp_get_thread_num() == number && !reached(1)) {
    step();
    ready(0);
    long_work();
  }
}

struct Sum {
  int value;
};

static void combine(Sum *) { slow_on(0); }
static void initialize(Sum *) { slow_on(3); }
#pragma omp declare reduction(slow_combiner : Sum : combine(&omp_out))
#pragma omp declare reduction(slow_initializer : Sum : omp_out.value += omp_in.value) initializer(initialize(&omp_priv))

// libomp combines inside a barrier once a team has more than four threads.
static void combiner() {
  Sum sum = {0};
#pragma omp parallel num_threads(6) reduction(slow_combiner : sum)
  if (omp_get_thread_num() != 0) usleep(1000);
}

static void initializer() {
  Sum sum = {0};
#pragma omp parallel num_threads(6)
#pragma omp for reduction(slow_initializer : sum)
  for (int i = 0; i < 6; i++) sum.value++;
}

struct SlowToAssign {
  void operator=(const SlowToAssign &) { slow_on(omp_get_thread_num()); }
};

static void copyprivate() {
#pragma omp parallel num_threads(2)
  {
    SlowToAssign value;
#pragma omp single copyprivate(value)
    usleep(1000);
  }
}

struct SlowToDestroy {
  ~SlowToDestroy() { slow_on(1); }
};

static void destructor() {
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 0) {
    SlowToDestroy value;
#pragma omp task firstprivate(value)
    usleep(1000);
    reach(1);
  } else if (omp_get_thread_num() == 2) {
    reach(1);
  }
}

static void task_at_barrier() {
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0) {
#pragma omp task
      slow_on(1);
      reach(1);
    }
#pragma omp barrier
    step();
  }
}

static pthread_t threads[3];

static void on_signal(int) { slow_on(1); }

// Thread 1 has arrived at the barrier when the signal comes.
static void handler() {
  signal(SIGUSR1, on_signal);
#pragma omp parallel num_threads(3)
  {
    threads[omp_get_thread_num()] = pthread_self();
#pragma omp barrier
    if (omp_get_thread_num() == 2) {
      usleep(50000);
      pthread_kill(threads[1], SIGUSR1);
      reach(1);
    }
#pragma omp barrier
    step();
  }
}

int main(int argc, char **argv) {
  MODE(combiner);
  MODE(initializer);
  MODE(copyprivate);
  MODE(destructor);
  MODE(task_at_barrier);
  MODE(handler);
}
