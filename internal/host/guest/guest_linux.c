#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)

/* The linker gives these names to the functions that are wrapped. */
typedef void *(*thread_routine)(void *);
int __real_pthread_create(pthread_t *, const pthread_attr_t *, thread_routine, void *) __attribute__((visibility("default")));
void __real_crosscall2(void (*function)(void *), void *arguments, int size, uintptr_t context);

/* Set in Go's threads, and in a thread of the debugger's that had blocked SIGCHLD when it called Go.
   With this model of storage a signal handler can read it. */
static _Thread_local __attribute__((tls_model("initial-exec"))) bool refuses_sigchld;

static struct sigaction debuggers_action;

static bool has_handler(const struct sigaction *action) {
  return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void on_sigchld(int number, siginfo_t *info, void *context) {
  if (refuses_sigchld) {
    int saved_errno = errno;
    /* The thread goes on with this mask, so the kernel must now find another. */
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGCHLD);
    kill(getpid(), SIGCHLD);
    errno = saved_errno;
  } else if (has_handler(&debuggers_action) && (debuggers_action.sa_flags & SA_SIGINFO)) {
    debuggers_action.sa_sigaction(number, info, context);
  } else if (has_handler(&debuggers_action)) {
    debuggers_action.sa_handler(number);
  }
}

/* Steps in front of a debugger that is seen to want SIGCHLD. It does so only once: a later handler may call this one. */
static void intercept_sigchld(bool is_blocked) {
  static atomic_bool intercepts;
  struct sigaction action;
  if (intercepts || sigaction(SIGCHLD, NULL, &action) != 0) {
    return;
  }
  bool is_wanted = has_handler(&action) || (is_blocked && action.sa_handler != SIG_IGN);
  if (!is_wanted || atomic_exchange(&intercepts, true)) {
    return;
  }
  debuggers_action = action;
  action.sa_flags |= SA_SIGINFO | SA_ONSTACK | (has_handler(&action) ? 0 : SA_RESTART);
  action.sa_sigaction = on_sigchld;
  sigaction(SIGCHLD, &action, NULL);
}

static bool blocks_sigchld(void) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  return sigismember(&mask, SIGCHLD);
}

struct go_thread {
  thread_routine routine;
  void *argument;
};

static void *start_go_thread(void *block) {
  struct go_thread thread = *(struct go_thread *)block;
  free(block);
  refuses_sigchld = true;
  return thread.routine(thread.argument);
}

/* Go starts each of its threads here. They all keep the mask of the first, but for the few signals that Go unblocks. */
int __wrap_pthread_create(pthread_t *id, const pthread_attr_t *attributes, thread_routine routine, void *argument) {
  struct go_thread *thread = malloc(sizeof *thread);
  if (!thread) {
    return EAGAIN;
  }
  *thread = (struct go_thread){.routine = routine, .argument = argument};
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = __real_pthread_create(id, attributes, start_go_thread, thread);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (error) {
    free(thread);
  }
  return error;
}

/* Each entry point of the library goes into Go here. */
void __wrap_crosscall2(void (*function)(void *), void *arguments, int size, uintptr_t context) {
  bool was_blocked = blocks_sigchld();
  intercept_sigchld(was_blocked);
  bool refused_before = refuses_sigchld;
  refuses_sigchld = was_blocked;
  __real_crosscall2(function, arguments, size, context);
  if (was_blocked) {
    sigset_t only_sigchld;
    sigemptyset(&only_sigchld);
    sigaddset(&only_sigchld, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &only_sigchld, NULL);
  }
  refuses_sigchld = refused_before;
}

/* Go's threads exist from the moment the library is loaded. */
__attribute__((constructor)) static void on_load(void) { intercept_sigchld(blocks_sigchld()); }
