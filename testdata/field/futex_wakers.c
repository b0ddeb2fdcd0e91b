/* Waits on a futex that something other than the program's threads can end, and two that a handler cannot. */
#include "thread_modes.h"

#include <aio.h>
#include <malloc.h>
#include <signal.h>

static void post(int number) { sem_post(&items); }

static void alarm_posts(void) {
  signal(SIGALRM, post);
  alarm(3600);
  sem_wait(&items);
}

static void signal_condition(int number) { pthread_cond_signal(&work); }

static void handler_signals(void) {
  signal(SIGTERM, signal_condition);
  pthread_join(spawn(idle_in_pool), NULL);
}

static void post_from_thread(union sigval unused) { sem_post(&items); }

static struct sigevent by_thread = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = post_from_thread};

static void timer_thread(void) {
  timer_t timer;
  timer_create(CLOCK_MONOTONIC, &by_thread, &timer);
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 3600}, NULL);
  sem_wait(&items);
}

static void aio(void) {
  int ends[2];
  char byte;
  if (pipe(ends) != 0) return;
  struct aiocb request = {.aio_fildes = ends[0], .aio_buf = &byte, .aio_nbytes = 1, .aio_sigevent = by_thread};
  aio_read(&request);
  sem_wait(&items);
}

static void shared_semaphore(void) {
  sem_t *shared = shared_memory(sizeof *shared);
  sem_init(shared, 1, 0);
  sem_wait(shared);
}

static void shared_futex(void) { syscall(SYS_futex, shared_memory(sizeof(int)), FUTEX_WAIT, 0, NULL); }

static void timed_semaphore(void) {
  struct timespec limit = in_an_hour();
  sem_timedwait(&items, &limit);
}

static void *lock_with_limit(void *unused) {
  struct timespec limit = in_an_hour();
  pthread_mutex_timedlock(&queue_lock, &limit);
  return unused;
}

static void timed_cycle(void) {
  pthread_mutex_lock(&queue_lock);
  pthread_join(spawn(lock_with_limit), NULL);
}

static void *lock(void *unused) {
  pthread_mutex_lock(&queue_lock);
  return unused;
}

static void hold_for_long(pthread_mutexattr_t *attributes) {
  pthread_mutex_init(&queue_lock, attributes);
  pthread_mutex_lock(&queue_lock);
  spawn(lock);
  long_work();
}

static void robust(void) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  hold_for_long(&attributes);
}

static void inheriting(void) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
  hold_for_long(&attributes);
}

static void only_faults_caught(void) {
  signal(SIGSEGV, post);
  sem_wait(&items);
}

static void *volatile allocated;

static void allocate(int number) { allocated = malloc(1 << 16); }

static void *do_nothing(void *unused) { return unused; }

/* malloc_stats writes while it holds the heap's lock, which glibc takes only once there has been a second thread. */
static void malloc_in_handler(void) {
  int ends[2];
  pthread_join(spawn(do_nothing), NULL);
  if (pipe(ends) != 0) return;
  close(ends[0]);
  dup2(ends[1], STDERR_FILENO);
  signal(SIGPIPE, allocate);
  malloc_stats();
}

int main(int argc, char **argv) {
  sem_init(&items, 0, 0);
  ready(0);
  MODE(alarm_posts);
  MODE(handler_signals);
  MODE(timer_thread);
  MODE(aio);
  MODE(shared_semaphore);
  MODE(shared_futex);
  MODE(timed_semaphore);
  MODE(timed_cycle);
  MODE(robust);
  MODE(inheriting);
  MODE(only_faults_caught);
  MODE(malloc_in_handler);
  return 1;
}
