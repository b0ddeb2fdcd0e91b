/* Calls solver.c in the way that the argument names. */
#include <string.h>

#include "../hangs/ready.h"

void solver_wait(void);
void solver_pass_on(void);
void solver_call_back(void (*callback)(void));
void solver_start_thread(void);

int steps;

static void monitor(void) {
  sleep(3600); /* the callback waits */
  steps++;
}

__attribute__((noinline)) void finish(void) {
  steps++;
  solver_wait(); /* ends with the call */
}

int main(int argc, char **argv) {
  const char *mode = argv[argc - 1];
  ready(0);
  if (strcmp(mode, "call") == 0) {
    solver_wait(); /* calls */
  } else if (strcmp(mode, "passed_on") == 0) {
    solver_pass_on(); /* is passed on */
  } else if (strcmp(mode, "callback") == 0) {
    solver_call_back(monitor);
  } else if (strcmp(mode, "tail_call") == 0) {
    finish();
  } else if (strcmp(mode, "thread") == 0) {
    solver_start_thread();
    long_work();
  }
  return steps;
}
