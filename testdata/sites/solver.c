/* A library, which the tests build and place in many ways. Its calls never return. */
#include <pthread.h>
#include <unistd.h>

int solver_steps;

__attribute__((noinline)) void solver_wait_inside(void) {
  pause(); /* the library waits */
  solver_steps++;
}

void solver_wait(void) {
  solver_wait_inside();
  solver_steps++;
}

/* With optimisation this function has no frame. */
void solver_pass_on(void) { solver_wait_inside(); }

void solver_call_back(void (*callback)(void)) {
  callback();
  solver_steps++;
}

static void *serve(void *unused) {
  solver_wait();
  return unused;
}

void solver_start_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, serve, NULL);
}
