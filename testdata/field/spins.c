/* Threads that spin on flags, and loops that only look as if they did. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>
#include "openmp_modes.h"
#include "relax.h"

int flags[4], packed, shipped;
volatile int stop;
atomic_bool closed;
omp_lock_t oven, mixer;

/* Each thread awaits the flag of the next. */
static void ring(void) {
#pragma omp parallel num_threads(3)
  {
    int next = (omp_get_thread_num() + 1) % omp_get_num_threads();
    ready(0);
    while (!flags[next]) {
#pragma omp flush
    }
    flags[omp_get_thread_num()] = 1;
  }
}

static void by_number(void) {
#pragma omp parallel num_threads(2)
  {
    ready(0);
    while (flags[1 - omp_get_thread_num()] == 0 || shipped < 0) {
#pragma omp flush
      sched_yield();
    }
    flags[omp_get_thread_num()] = 1;
  }
}

__attribute__((noinline)) static int is_set(int *flag) {
  int seen;
#pragma omp atomic read
  seen = *flag;
  return seen;
}

static void atomics(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    ready(0);
    while (!is_set(&packed)) relax();
    atomic_store(&closed, 1);
  } else {
    while (!atomic_load_explicit(&closed, memory_order_acquire)) {
#pragma omp taskyield
    }
    packed = 1;
  }
}

/* A barrier of the program's own counts one thread too many. */
static void scan(void) {
#pragma omp parallel num_threads(2)
  {
    flags[omp_get_thread_num()] = 1;
    ready(0);
    for (int arrived = 0; arrived < 4;) {
      arrived = 0;
      for (int i = 0; i < 4; i++) arrived += is_set(&flags[i]) != 0;
    }
  }
}

static void trying(void) {
  omp_init_lock(&oven);
  omp_init_lock(&mixer);
#pragma omp parallel num_threads(2)
  {
    omp_set_lock(omp_get_thread_num() ? &oven : &mixer);
#pragma omp barrier
    ready(0);
    while (!omp_test_lock(omp_get_thread_num() ? &mixer : &oven)) continue;
  }
}

static void *await_post(void *semaphore) {
  sem_wait(semaphore);
  return NULL;
}

static void *await_byte(void *ends) {
  char byte;
  return (void *)read(((int *)ends)[0], &byte, 1);
}

static void beside_sleepers(void) {
  pthread_t thread;
  sem_t semaphore;
  int ends[2];
  sem_init(&semaphore, 0, 0);
  if (pipe(ends) != 0) return;
  pthread_create(&thread, NULL, await_post, &semaphore);
  pthread_create(&thread, NULL, await_byte, ends);
  ready(0);
  while (!stop && !is_set(&packed)) continue;
}

static void beside_team_in_waits(void) {
  sem_t semaphore;
  int ends[2];
  sem_init(&semaphore, 0, 0);
  if (pipe(ends) != 0) return;
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 0) {
    await_post(&semaphore);
  } else if (omp_get_thread_num() == 1) {
    await_byte(ends);
  } else {
    ready(0);
    while (!is_set(&packed)) sched_yield();
  }
}

/* The following are legal. */

static void behind_sleeper(void) {
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 1) {
    long_work();
    stop = 1;
  } else {
    ready(0);
    while (!stop) continue;
  }
}

static void behind_worker(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    for (volatile long i = 0; i < 1L << 42; i++) continue;
    stop = 1;
  } else {
    ready(0);
    while (!stop) continue;
  }
}

static void counts(void) {
#pragma omp parallel num_threads(2)
  {
    ready(0);
    for (long tries = 0; tries < 1L << 42 && !is_set(&packed); tries++) {
#pragma omp flush
    }
  }
}

static void until_late(void) {
  time_t end = time(NULL) + 3600;
  ready(0);
  while (!stop && time(NULL) < end) continue;
}

/* Each round of this work is like the last. */
static void repeats(void) {
  ready(0);
  while (!stop)
    for (volatile int i = 0; i < 200; i++) continue;
}

/* Two threads hand a turn to and fro, and nearly every look finds one of them in its spin. */
static void takes_turns(void) {
  ready(0);
#pragma omp parallel num_threads(2)
  for (long round = 0; round < 1L << 42; round++) {
    while (stop != omp_get_thread_num()) sched_yield();
    stop = 1 - stop;
  }
}

/* The spin is the same in every look, but of another round. */
static void fed_slowly(void) {
  ready(0);
#pragma omp parallel num_threads(2)
  for (int round = 0; round < 1000000; round++) {
    if (omp_get_thread_num() == 0) usleep(5000);
    while (stop != omp_get_thread_num()) continue;
    stop = 1 - stop;
  }
}

int main(int argc, char **argv) {
  MODE(ring);
  MODE(by_number);
  MODE(atomics);
  MODE(scan);
  MODE(trying);
  MODE(beside_sleepers);
  MODE(beside_team_in_waits);
  MODE(behind_sleeper);
  MODE(behind_worker);
  MODE(counts);
  MODE(until_late);
  MODE(repeats);
  MODE(takes_turns);
  MODE(fed_slowly);
  return argc;
}
