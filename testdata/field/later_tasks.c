/* Thread 1 holds a mutex while it waits, and thread 0 needs that mutex. A task that is not ready yet unlocks it, and
   only thread 1 is there to run that task. The modes that end in _cycle are deadlocks, and the others are legal. */
#include <pthread.h>

#include "openmp_modes.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static omp_event_handle_t pending;
static int data;

static void *fulfil(void *unused) {
  long_work();
  omp_fulfill_event(pending);
  return unused;
}

static void unlock(void) {
  pthread_mutex_unlock(&mutex);
  step();
}

static void need_mutex(void) {
  ready(0);
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
}

static void detach_and_unlock(void) {
  omp_event_handle_t event;
  pthread_t thread;
#pragma omp task detach(event) depend(out : data)
  data = 1;
#pragma omp task depend(in : data)
  unlock();
  pending = event;
  pthread_create(&thread, NULL, fulfil, NULL);
}

static void hold_at_barrier(void (*make_tasks)(void)) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    pthread_mutex_lock(&mutex);
    make_tasks();
    step();
  } else {
    reach(1);
    need_mutex();
  }
}

static void detached(void) { hold_at_barrier(detach_and_unlock); }

static void detach_in_task(void) {
#pragma omp task
  detach_and_unlock();
}

/* The task that has made the two is gone. */
static void orphans(void) { hold_at_barrier(detach_in_task); }

static void offload_and_unlock(void) {
#pragma omp target nowait depend(out : data)
  long_work();
#pragma omp task depend(in : data)
  unlock();
}

/* On libomp, a hidden helper thread runs the first task. */
static void offloaded(void) { hold_at_barrier(offload_and_unlock); }

static void taskwait(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    pthread_mutex_lock(&mutex);
#pragma omp task
    {
      step();
      need_mutex();
    }
    reach(1);
    detach_and_unlock();
#pragma omp taskwait
  }
}

static void unborn(void) {
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 1) {
    pthread_mutex_lock(&mutex);
    step();
  } else if (omp_get_thread_num() == 0) {
    reach(1);
    need_mutex();
  } else {
    long_work();
#pragma omp task
    unlock();
    reach(2);
  }
}

/* The taskwait is for the detached task alone, and not for its child, which thread 0 runs. */
static void detached_parent(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    omp_event_handle_t event;
    pthread_t thread;
    pthread_mutex_lock(&mutex);
#pragma omp task detach(event)
    {
#pragma omp task
      {
        step();
        need_mutex();
      }
    }
    pending = event;
    pthread_create(&thread, NULL, fulfil, NULL);
    reach(1);
#pragma omp taskwait
    unlock();
  }
}

static void *step_later(void *unused) {
  long_work();
  step();
  return unused;
}

/* taskyield does not wait for the child. */
static void yielding(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    pthread_t thread;
    pthread_mutex_lock(&mutex);
#pragma omp task
    {
      step();
      need_mutex();
    }
    reach(1);
    pthread_create(&thread, NULL, step_later, NULL);
    while (!reached(2)) {
#pragma omp taskyield
    }
    unlock();
  }
}

static void pass_on(void) {
#pragma omp task untied
  {
    while (!reached(2)) {
#pragma omp taskyield
    }
    unlock();
  }
  pthread_t thread;
  pthread_create(&thread, NULL, step_later, NULL);
}

/* On libomp, thread 1 spends its time putting one task into a queue and taking it out. */
static void requeued(void) { hold_at_barrier(pass_on); }

/* The event was fulfilled before the first barrier, and no task is left. */
static void fulfilled_cycle(void) {
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 1) {
      omp_event_handle_t event;
      pthread_mutex_lock(&mutex);
#pragma omp task detach(event)
      step();
      reach(1);
      omp_fulfill_event(event);
    }
#pragma omp barrier
    if (omp_get_thread_num() == 0) need_mutex();
  }
}

/* Thread 2 is free, but thread 1 may run only its own descendants while it waits. */
static void taskwait_cycle(void) {
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 1) {
    pthread_mutex_lock(&mutex);
#pragma omp task
    {
      step();
      need_mutex();
    }
    reach(1);
#pragma omp taskwait
    unlock();
  } else if (omp_get_thread_num() == 2) {
    long_work();
  }
}

/* The hidden helper threads are left without a task, and cannot unset the lock. */
static void helped_cycle(void) {
  static omp_lock_t lock;
#pragma omp target nowait
  usleep(1000);
#pragma omp taskwait
  omp_init_lock(&lock);
  omp_set_lock(&lock);
  ready(0);
  omp_set_lock(&lock);
}

int main(int argc, char **argv) {
  MODE(detached);
  MODE(orphans);
  MODE(offloaded);
  MODE(taskwait);
  MODE(unborn);
  MODE(detached_parent);
  MODE(yielding);
  MODE(requeued);
  MODE(fulfilled_cycle);
  MODE(taskwait_cycle);
  MODE(helped_cycle);
}
