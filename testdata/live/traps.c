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

static void *idle(void *unused) {
  for (;;) pause();
  return unused;
}

static void *descend(void *depth) {
  void *volatile result = depth == NULL ? rest(NULL) : descend((void *)((long)depth - 1));
  return result;
}

/* Each thread starts the next and ends, so a list of the threads is out of date as soon as it is made. */
static void *relay(void *unused) {
  pthread_t next;
  pthread_detach(pthread_self());
  while (pthread_create(&next, NULL, relay, NULL) != 0) continue;
  return unused;
}

static void *start_again(void *program) {
  usleep(1000);
  execl(program, program, "exec-again", (char *)NULL);
  return NULL;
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
  } else if (strcmp(argv[1], "deep") == 0) {
    for (int i = 0; i < 32; i++) pthread_create(&thread, NULL, descend, (void *)16000);
    idle(NULL);
  } else if (strcmp(argv[1], "headless") == 0) {
    pthread_create(&thread, NULL, rest, NULL);
    pthread_exit(NULL);
  } else if (strcmp(argv[1], "relay") == 0) {
    ready(0);
    pthread_create(&thread, NULL, relay, NULL);
    pthread_exit(NULL);
  } else if (strcmp(argv[1], "relay-beside-main") == 0) {
    pthread_create(&thread, NULL, relay, NULL);
    rest(NULL);
  } else if (strcmp(argv[1], "exec") == 0 || strcmp(argv[1], "exec-again") == 0) {
    /* The last of several threads runs the exec, which kills the others and takes the main thread's id. */
    if (strcmp(argv[1], "exec") == 0) ready(0);
    for (int i = 0; i < 16; i++) pthread_create(&thread, NULL, idle, NULL);
    pthread_create(&thread, NULL, start_again, argv[0]);
    idle(NULL);
  }
  return 0;
}
