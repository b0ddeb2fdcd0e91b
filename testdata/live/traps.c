/* traps MODE: the situations in which attaching can harm a process or hang the reader. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "../hangs/ready.h"

static atomic_int signals;

static void count_signal(int number) { signals += number == SIGRTMIN; }

static void *nothing(void *unused) { return unused; }

static void *churn(void *unused) {
  for (pthread_t thread;; pthread_join(thread, NULL)) pthread_create(&thread, NULL, nothing, NULL);
  return unused;
}

static void *rest(void *unused) {
  ready(0);
  for (;;) pause();
  return unused;
}

int main(int argc, char **argv) {
  pthread_t thread;
  char byte;
  if (argc != 2) return 2;
  if (strcmp(argv[1], "signals") == 0) {
    /* Real-time signals queue, so each one sent must be counted. */
    signal(SIGRTMIN, count_signal);
    ready(0);
    while (read(0, &byte, 1) != 0) continue;
    printf("signals %d\n", signals);
  } else if (strcmp(argv[1], "churn") == 0) {
    for (int i = 0; i < 3; i++) pthread_create(&thread, NULL, churn, NULL);
    rest(NULL);
  } else if (strcmp(argv[1], "vfork") == 0) {
    /* The parent of a vfork sleeps uninterruptibly until its child ends. */
    pthread_create(&thread, NULL, rest, NULL);
    if (vfork() == 0) _exit(read(0, &byte, 1) < 0);
    puts("resumed");
  } else if (strcmp(argv[1], "headless") == 0) {
    pthread_create(&thread, NULL, rest, NULL);
    pthread_exit(NULL);
  }
  return 0;
}
