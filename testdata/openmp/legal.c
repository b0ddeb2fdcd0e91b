/* Unusual but legal states of an OpenMP runtime. The argument names one. */
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "../hangs/ready.h"

static int cells[8];

#pragma omp declare target
static int expected = 1;
static atomic_int arrived;

/* The last of the expected threads to come here reports the process ready. */
static void rest(void) {
  if (++arrived == expected) ready(0);
  long_work();
}
#pragma omp end declare target

/* Thread 0 runs a target region on the host, while the others work. */
static void target_beside_work(void) {
  expected = 3;
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 0) {
#pragma omp target
    rest();
  } else {
    rest();
  }
}

static void target_beside_barrier(void) {
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 0) {
#pragma omp target
#pragma omp parallel num_threads(1)
    rest();
  }
}

static void target_in_worker(void) {
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 1) {
#pragma omp target
    rest();
  }
}

static void target_alone(void) {
#pragma omp parallel num_threads(3)
  cells[omp_get_thread_num()]++;
#pragma omp target teams num_teams(1) thread_limit(2)
#pragma omp parallel num_threads(2)
  rest();
}

static void target_task(void) {
#pragma omp parallel num_threads(2)
#pragma omp master
#pragma omp task
#pragma omp taskgroup
  {
#pragma omp target nowait depend(out : cells[0])
    rest();
#pragma omp task depend(in : cells[0])
    cells[1]++;
  }
}

static void target_task_alone(void) {
#pragma omp target nowait depend(out : cells[0])
  rest();
#pragma omp task depend(in : cells[0])
  cells[1]++;
#pragma omp taskwait
}

static void teams(void) {
#pragma omp teams num_teams(2) thread_limit(2)
#pragma omp parallel num_threads(2)
#pragma omp master
#pragma omp taskgroup
  {
#pragma omp task
    rest();
  }
}

/* The child is the process to look at. */
static void fork_from(int number, void (*child)(void)) {
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == number) {
    if (fork() == 0) child();
    else wait(NULL);
  } else {
    long_work();
  }
}

static void go_on(void) { ready(0); }
static void worker_forks(void) { fork_from(1, rest); }
static void worker_forks_to_barrier(void) { fork_from(1, go_on); }
static void leader_forks(void) { fork_from(0, rest); }

static void *detached_tasks(void *unused) {
#pragma omp parallel num_threads(2)
#pragma omp master
#pragma omp taskgroup
  {
    omp_event_handle_t event;
#pragma omp task detach(event) depend(out : cells[0])
    cells[0]++;
#pragma omp task depend(in : cells[0])
    cells[1]++;
#pragma omp task depend(mutexinoutset : cells[0])
    cells[1]++;
#pragma omp task
    rest();
  }
  return unused;
}

static void *untied_tasks(void *unused) {
#pragma omp parallel num_threads(2)
#pragma omp master
  {
    for (int i = 0; i < 6; i++) {
#pragma omp task untied priority(i % 3) depend(inout : cells[2 + i % 4])
      {
#pragma omp taskyield
#pragma omp task final(1) mergeable
        rest();
#pragma omp taskwait
      }
    }
#pragma omp task if (0) depend(in : cells[2])
    rest();
  }
  return unused;
}

static void *task_loop(void *unused) {
  int sum = 0;
  omp_set_schedule(omp_sched_guided | omp_sched_monotonic, 7);
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp taskloop num_tasks(40) reduction(+ : sum)
  for (int i = 0; i < 80; i++) {
    sum += i;
    rest();
  }
  return unused;
}

static void *cancelled_team(void *unused) {
#pragma omp parallel num_threads(3)
  {
    if (omp_get_thread_num() == 0) {
#pragma omp task
      cells[7]++;
#pragma omp cancel parallel
    }
    if (omp_get_thread_num() == 1) rest();
#pragma omp barrier
  }
  return unused;
}

static void *task_without_team(void *unused) {
#pragma omp taskgroup
#pragma omp task depend(out : cells[6])
#pragma omp parallel if (0)
#pragma omp task
  rest();
  return unused;
}

static void *region_that_ends(void *unused) {
#pragma omp parallel num_threads(2)
#pragma omp task
  cells[7]++;
  return unused;
}

/* Threads that the runtime did not start use it side by side, each for other kinds of task. */
static void foreign_threads(void) {
  void *(*users[])(void *) = {detached_tasks, untied_tasks, task_loop, cancelled_team, task_without_team};
  pthread_t thread;
  expected = 6;
  pthread_create(&thread, NULL, region_that_ends, NULL);
  pthread_join(thread, NULL);
  for (size_t i = 0; i < sizeof users / sizeof *users; i++) pthread_create(&thread, NULL, users[i], NULL);
  pthread_join(thread, NULL);
}

#define MODE(name) if (strcmp(argv[1], #name) == 0) name()

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  MODE(target_beside_work);
  MODE(target_beside_barrier);
  MODE(target_in_worker);
  MODE(target_alone);
  MODE(target_task);
  MODE(target_task_alone);
  MODE(teams);
  MODE(worker_forks);
  MODE(worker_forks_to_barrier);
  MODE(leader_forks);
  MODE(foreign_threads);
  return 2;
}
