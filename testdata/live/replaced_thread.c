/* Has two threads. At SIGUSR1 the second ends and another takes its place, so that their number stays the same. */
#include <pthread.h>
#include <signal.h>

#include "../hangs/ready.h"

static sigset_t request;

static void *await_request(void *unused) {
  int signal;
  sigwait(&request, &signal);
  return NULL;
}

int main(void) {
  pthread_t thread;
  sigaddset(&request, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &request, NULL);
  pthread_create(&thread, NULL, await_request, NULL);
  ready(0);
  pthread_join(thread, NULL);
  pthread_create(&thread, NULL, await_request, NULL);
  puts("replaced");
  fflush(stdout);
  pthread_join(thread, NULL);
}
