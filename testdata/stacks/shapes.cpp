// One thread in each kind of stack: inlined and templated frames, a signal handler on its own stack, and the vdso.
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include <atomic>
#include <initializer_list>

#include "../hangs/ready.h"

static std::atomic<int> started;

namespace solver {
template <typename T>
struct Grid {
  __attribute__((always_inline)) inline void rest() {
    started++;
    pause();  // innermost
    cells++;
  }
  __attribute__((noinline)) void relax() {
    rest();  // inlined here
    cells++;
  }
  volatile T cells;
};
}  // namespace solver

extern "C" {
static void on_signal(int) {
  started++;
  for (;;) pause();
}

__attribute__((noinline)) static void interrupted() {
  raise(SIGUSR1);
  started += 100;
}

static void *take_signal(void *) {
  static char other_stack[1 << 16];
  stack_t alternate = {other_stack, 0, sizeof other_stack};
  struct sigaction action = {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_ONSTACK;
  sigaltstack(&alternate, nullptr);
  sigaction(SIGUSR1, &action, nullptr);
  interrupted();
  return nullptr;
}

static void *read_clock(void *) {
  started++;
  for (timespec now;;) clock_gettime(CLOCK_MONOTONIC, &now);
}

static void *relax_grid(void *) {
  solver::Grid<double> grid;
  grid.relax();
  return nullptr;
}
}

int main() {
  pthread_t thread;
  for (auto body : {take_signal, read_clock, relax_grid}) pthread_create(&thread, nullptr, body, nullptr);
  while (started < 3) usleep(1000);
  ready(0);
  pthread_join(thread, nullptr);
}
