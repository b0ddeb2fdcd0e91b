/* waits MODE [twin]: one way for threads to wait for each other. In the twin, the
   thread that they wait for is only slow. */
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "../hangs/ready.h"

static int twin;
static atomic_int step;
omp_lock_t table, rows[4];
omp_nest_lock_t ledger;
pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
volatile int flag;

static void reach(int wanted) {
  while (step < wanted) usleep(1000);
}

/* Needs the lock that the waiting thread holds. */
static void need_table(void) {
  step++;
  ready(0);
  if (twin) long_work();
  omp_set_lock(&table);
  omp_unset_lock(&table);
}

static void self_lock(void) {
  omp_set_lock(&table);
  need_table();
}

__attribute__((noinline)) static void log_line(void) {
  ready(0);
  if (twin) long_work();
#pragma omp critical(output)
  puts("inner");
}

static void self_critical(void) {
#pragma omp parallel num_threads(2)
#pragma omp critical(output)
  log_line();
}

__attribute__((noinline)) static void release_table(void) { omp_unset_lock(&table); }

/* Thread 0 has held the lock once, and thread 1 keeps it. */
static void handed_over(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    omp_set_lock(&table);
    release_table();
    step++;
    while (step < 2) usleep(1000);
    ready(0);
    omp_set_lock(&table);
    step++;
  } else {
    reach(1);
    while (!omp_test_lock(&table)) usleep(1000);
    step++;
    if (twin) long_work();
  }
}

/* The other tasks stay queued, and no thread may run them. */
static void exclusive_tasks(void) {
#pragma omp parallel num_threads(3)
#pragma omp single
  for (int i = 0; i < 3; i++) {
#pragma omp task depend(mutexinoutset : flag)
    self_lock();
  }
}

static void left_locked(void) {
#pragma omp parallel num_threads(3)
  {
    if (omp_get_thread_num() == 1) {
      omp_set_lock(&rows[2]);
      step++;
      if (twin) long_work();
    } else if (omp_get_thread_num() == 0) {
      reach(1);
      ready(0);
      omp_set_lock(&rows[2]);
      puts("got it");
    }
  }
}

static void left_nest_locked(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) omp_set_nest_lock(&ledger);
  ready(0);
  if (twin) long_work();
  omp_set_nest_lock(&ledger);
  puts("got it");
}

static void critical_order(void) {
#pragma omp parallel num_threads(3)
  {
    if (omp_get_thread_num() == 0) {
#pragma omp critical(grid)
      {
        step++;
        reach(2);
        ready(0);
#pragma omp critical
        puts("first");
      }
    } else if (omp_get_thread_num() == 1) {
#pragma omp critical
      {
        step++;
        reach(2);
        if (twin) long_work();
#pragma omp critical(grid)
        puts("second");
      }
    }
  }
}

static void extra_barrier(void) {
#pragma omp parallel num_threads(4)
  {
    if (omp_get_thread_num() == 2) {
      ready(0);
      if (twin) long_work();
#pragma omp barrier
      puts("through");
    }
  }
}

static void taskwait(void) {
#pragma omp parallel num_threads(2)
#pragma omp master
  {
    omp_set_lock(&table);
#pragma omp task
    need_table();
    reach(1);
#pragma omp taskwait
    omp_unset_lock(&table);
  }
}

static void taskgroup(void) {
#pragma omp parallel num_threads(2)
#pragma omp master
  {
    omp_set_lock(&table);
#pragma omp taskgroup
    {
#pragma omp task
      {
#pragma omp task
        need_table();
      }
      reach(1);
    }
    omp_unset_lock(&table);
  }
}

static void dependency(void) {
  static int first, second;
#pragma omp parallel num_threads(2)
#pragma omp master
  {
    omp_set_lock(&table);
#pragma omp task depend(out : first)
    need_table();
    reach(1);
#pragma omp task depend(in : first) depend(out : second)
    second = first;
#pragma omp task depend(in : second) if (0)
    printf("%d\n", second);
    omp_unset_lock(&table);
  }
}

/* All threads have arrived at the barrier, and one runs a task from there. */
static void task_at_barrier(void) {
#pragma omp parallel num_threads(3)
#pragma omp master
  {
    omp_set_lock(&table);
#pragma omp task
    need_table();
    reach(1);
  }
}

static void ordered(void) {
#pragma omp parallel for ordered schedule(static, 1) num_threads(2)
  for (int i = 0; i < 2; i++) {
    if (i == 1) {
      omp_set_lock(&table);
      step++;
    } else {
      reach(1);
      need_table();
    }
#pragma omp ordered
    printf("%d\n", i);
    if (i == 1) omp_unset_lock(&table);
  }
}

static void reduction(void) {
  int sum = 0;
#pragma omp parallel num_threads(6)
  {
    if (omp_get_thread_num() == 0) omp_set_lock(&table);
#pragma omp barrier
#pragma omp for schedule(static, 1) reduction(+ : sum)
    for (int i = 0; i < 6; i++) {
      if (i == 5) need_table();
      sum += i;
    }
    printf("%d\n", sum);
  }
}

static void spin(void) {
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 1) {
    ready(0);
    while (!flag) continue;
  }
}

/* libgomp's workers do not survive a fork. */
static void forked(void) {
#pragma omp parallel num_threads(3)
  step++;
  if (fork() != 0) {
    wait(NULL);
    return;
  }
  ready(0);
#pragma omp parallel num_threads(twin ? 1 : 3)
  step++;
  long_work();
}

#ifdef WITH_DETACH
static void detached(void) {
#pragma omp parallel num_threads(2)
#pragma omp master
  {
    omp_event_handle_t event;
#pragma omp task detach(event)
    ready(0);
#pragma omp taskwait
    puts("fulfilled");
  }
}
#else
static void detached(void) { abort(); }
#endif

static void *other_order(void *unused) {
  pthread_mutex_lock(&right);
  step++;
  reach(2);
  if (twin) long_work();
  pthread_mutex_lock(&left);
  return unused;
}

static void *rest(void *unused) {
  long_work();
  return unused;
}

/* A third thread is free, and cannot help: a mutex records its owner. */
static void mutex_order(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, rest, NULL);
  pthread_create(&thread, NULL, other_order, NULL);
  pthread_mutex_lock(&left);
  step++;
  reach(2);
  ready(0);
  pthread_mutex_lock(&right);
  puts("got both");
}

static void join_holding(void) {
  pthread_t thread;
  pthread_mutex_lock(&left);
  step++;
  pthread_create(&thread, NULL, other_order, NULL);
  ready(0);
  pthread_join(thread, NULL);
  puts("joined");
}

/* A wait with a time limit can end by itself. */
static void mutex_twice(void) {
  struct timespec far = {time(NULL) + 3600, 0};
  pthread_mutex_lock(&left);
  ready(0);
  printf("%d\n", twin ? pthread_mutex_timedlock(&left, &far) : pthread_mutex_lock(&left));
}

/* Healthy: every kind of wait, over and over. */
static void busy(void) {
  long count = 0;
  ready(0);
  for (;;) {
#pragma omp parallel num_threads(4)
    {
#pragma omp critical
      count++;
      omp_set_lock(&table);
      pthread_mutex_lock(&left);
#pragma omp task if (0)
      flag++;
      pthread_mutex_unlock(&left);
      omp_unset_lock(&table);
#pragma omp barrier
#pragma omp taskgroup
      {
#pragma omp task depend(inout : flag)
        {
          omp_set_nest_lock(&ledger);
          omp_unset_nest_lock(&ledger);
        }
#pragma omp task depend(inout : flag)
        step++;
#pragma omp taskwait
      }
#pragma omp for ordered schedule(dynamic)
      for (int i = 0; i < 8; i++) {
#pragma omp ordered
        count++;
      }
    }
  }
}

int main(int argc, char **argv) {
#define MODE(name) {#name, name}
  struct { const char *name; void (*run)(void); } modes[] = {
      MODE(self_lock), MODE(self_critical), MODE(left_locked), MODE(left_nest_locked), MODE(critical_order), MODE(extra_barrier),
      MODE(taskwait), MODE(taskgroup), MODE(dependency), MODE(task_at_barrier), MODE(ordered), MODE(reduction), MODE(spin),
      MODE(forked), MODE(detached), MODE(mutex_order), MODE(join_holding), MODE(mutex_twice), MODE(handed_over), MODE(exclusive_tasks), MODE(busy)};
  twin = argc > 2;
  omp_init_lock(&table);
  for (int i = 0; i < 4; i++) omp_init_lock(&rows[i]);
  omp_init_nest_lock(&ledger);
  for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++)
    if (strcmp(argv[1], modes[i].name) == 0) modes[i].run();
  return 2;
}
