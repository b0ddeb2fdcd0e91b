/* signals LIBRARY FUNCTION handler|sigwait: waits for SIGCHLD as debuggers do, after it has called the library. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void on_child(int number) { (void)number; }

/* Reports whether the signal is still there for this thread once a child has ended. */
static int signal_arrives(const sigset_t *only_sigchld) {
  pid_t child = fork();
  if (child == 0) _exit(0);
  waitpid(child, NULL, 0);
  /* Another thread that takes the signal has done so by now, or else does in a later round. */
  usleep(2000);
  struct timespec patience = {.tv_sec = 5};
  return sigtimedwait(only_sigchld, NULL, &patience) == SIGCHLD;
}

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  sigset_t only_sigchld;
  sigemptyset(&only_sigchld);
  sigaddset(&only_sigchld, SIGCHLD);
  if (strcmp(argv[3], "handler") == 0) signal(SIGCHLD, on_child);
  void *library = dlopen(argv[1], RTLD_NOW);
  sigprocmask(SIG_BLOCK, &only_sigchld, NULL);
  int (*function)(long) = dlsym(library, argv[2]);
  function(0);
  for (int round = 0; round < 20; round++) {
    if (!signal_arrives(&only_sigchld)) {
      printf("lost in round %d\n", round);
      return 1;
    }
  }
  puts("all arrived");
  return 0;
}
