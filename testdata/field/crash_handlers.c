/* crash_handlers FAULT HANDLER: rank 1 takes a signal and stays in its handler; the others wait in a barrier.
   With -DALONE there is no MPI. */
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#ifndef ALONE
#include <mpi.h>
#endif

#include "ready.h"

enum { PAGE = 4096 };

static const char *fault;
static const char *handler;
static volatile int zero;
static int *volatile wild = (int *)16;
static void (*volatile unset)(void);
static char *volatile guard;
static sigjmp_buf recovery;

static int is(const char *word, const char *wanted) { return strcmp(word, wanted) == 0; }

static void stay(int number) {
  if (is(handler, "nested") && number != SIGFPE) zero = number / zero;
  while (is(handler, "spin")) continue;
  long_work();
}

static void stay_with_info(int number, siginfo_t *info, void *context) { stay(number); }

static void jump_back(int number) { siglongjmp(recovery, number); }

static void install(int number) {
  struct sigaction action = {.sa_handler = stay, .sa_flags = SA_ONSTACK};
  if (is(handler, "runtime")) return;
  if (is(handler, "masked")) sigfillset(&action.sa_mask);
  /* The tests get their cores by this signal. */
  sigdelset(&action.sa_mask, SIGSYS);
  if (is(handler, "nodefer")) action.sa_flags |= SA_NODEFER | SA_RESETHAND;
  if (is(handler, "info")) {
    action.sa_sigaction = stay_with_info;
    action.sa_flags |= SA_SIGINFO;
  }
  sigaction(number, &action, NULL);
}

static void install_all(void) {
  static char room[1 << 16];
  stack_t other_stack = {.ss_sp = room, .ss_size = sizeof room};
  int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGALRM, SIGUSR1};
  sigaltstack(&other_stack, NULL);
  for (int i = 0; i < 6; i++) install(numbers[i]);
  if (is(fault, "assert") || is(fault, "heap")) install(SIGABRT);
}

static int recurse(int depth) {
  volatile char room[8 * PAGE];
  room[0] = depth;
  return depth < 0 ? 0 : recurse(depth + 1) + room[0];
}

static void free_twice(void) {
  void *volatile block = malloc(32);
  free(block);
  free(block);
  zero = 0;
}

/* The kernel saves the trap of this fault again for each later signal. */
static void survive_a_fault(void) {
  struct sigaction action = {.sa_handler = jump_back, .sa_flags = SA_ONSTACK | SA_SIGINFO};
  sigaction(SIGSEGV, &action, NULL);
  if (sigsetjmp(recovery, 1) == 0) *wild = 2;
}

static void *go_wrong(void *unused) {
  install_all();
  guard = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char *volatile past_end = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
  if (is(fault, "store") || is(fault, "thread")) *wild = 1;
  if (is(fault, "bus")) zero = *past_end;
  if (is(fault, "divide")) zero = 7 / zero;
  if (is(fault, "illegal")) __builtin_trap();
  if (is(fault, "assert")) assert(zero);
  if (is(fault, "heap")) free_twice();
  if (is(fault, "overflow")) zero = recurse(0);
  if (is(fault, "null")) unset();
  if (is(fault, "pointer")) ((void (*)(void))((char *)wild + (1L << 40)))();
  if (is(fault, "raise")) raise(SIGSEGV);

  /* None of these is a crash. */
  if (is(fault, "guard")) *guard = 1;
  survive_a_fault();
  if (is(fault, "user")) raise(SIGUSR1);
  ualarm(1000, 0);
  for (;;) zero = 0;
  return unused;
}

static void act(void) {
  pthread_t thread;
  if (!is(fault, "thread")) go_wrong(NULL);
  pthread_create(&thread, NULL, go_wrong, NULL);
  pthread_join(thread, NULL);
}

int main(int argc, char **argv) {
  fault = argv[1];
  handler = argv[2];
#ifdef ALONE
  ready(0);
  act();
#else
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (rank == 1) act();
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
#endif
}
