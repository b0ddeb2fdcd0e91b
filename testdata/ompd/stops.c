/* Calls stop() in one state after another, for a debugger that keeps handles. */
#include <omp.h>
#include <pthread.h>

const char *volatile stop_name;

__attribute__((noinline)) void stop(void) { __asm__ volatile(""); }

static void stop_at(const char *name) {
  stop_name = name;
  stop();
}

static void *visitor(void *unused) {
  omp_set_num_threads(9);
  stop_at("visitor");
  return unused;
}

int main(void) {
  omp_set_num_threads(5);
  stop_at("serial");
#pragma omp parallel num_threads(3)
  {
#pragma omp barrier
#pragma omp master
    {
      stop_at("region");
      omp_set_num_threads(6);
      stop_at("changed");
#pragma omp task if (0)
      stop_at("task");
      stop_at("back");
    }
  }
  stop_at("after");
  pthread_t thread;
  pthread_create(&thread, NULL, visitor, NULL);
  pthread_join(thread, NULL);
  stop_at("end");
  return 0;
}
