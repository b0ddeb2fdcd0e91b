/* report MODE: each thread prints what omp_get_* tells it, then stays where it is. */
#define _GNU_SOURCE
#include <omp.h>
#include <stdatomic.h>
#include <string.h>

#include "../hangs/ready.h"

static atomic_int reported;

/* Prints one line of JSON. The last of `expected` threads to get here says that the program is ready. */
static void report(int expected) {
  static const char *kinds[] = {"", "static", "dynamic", "guided", "auto"};
  static const char *policies[] = {"false", "true", "primary", "close", "spread"};
  char numbers[128] = "", sizes[128] = "", chunk_text[16] = "";
  omp_sched_t kind;
  int chunk;
  omp_get_schedule(&kind, &chunk);
  if (chunk > 0) sprintf(chunk_text, ",%d", chunk);
  for (int level = omp_get_level(); level >= 0; level--) {
    sprintf(numbers + strlen(numbers), "%d%s", omp_get_ancestor_thread_num(level), level ? "," : "");
    sprintf(sizes + strlen(sizes), "%d%s", omp_get_team_size(level), level ? "," : "");
  }
  printf("thread {\"os_tid\":%d,\"thread_num\":%d,\"team_size\":%d,\"level\":%d,\"active_level\":%d,\"numbers\":[%s],\"sizes\":[%s],\"final\":%s,"
         "\"controls\":{\"nthreads\":%d,\"dynamic\":%s,\"schedule\":\"%s%s%s\",\"max_active_levels\":%d,\"thread_limit\":%d,\"bind\":\"%s\",\"default_device\":%d}}\n",
         (int)gettid(), omp_get_thread_num(), omp_get_num_threads(), omp_get_level(), omp_get_active_level(), numbers, sizes,
         omp_in_final() ? "true" : "false", omp_get_max_threads(), omp_get_dynamic() ? "true" : "false", (unsigned)kind >> 31 ? "monotonic:" : "",
         kinds[kind & 7], chunk_text, omp_get_max_active_levels(), omp_get_thread_limit(), policies[omp_get_proc_bind()], omp_get_default_device());
  if (++reported == expected) ready(0);
}

static void stay(int expected) {
  report(expected);
  long_work();
}

static void nested(void) {
  /* A larger team first, so that idle workers with stale teams are left over. */
#pragma omp parallel num_threads(9)
  usleep(1);
#pragma omp parallel num_threads(2) /* outer */
  {
#pragma omp parallel num_threads(2 + omp_get_thread_num()) /* inner */
    stay(5);
    puts("left");
  }
}

static void serialized(int no) {
#pragma omp parallel num_threads(3)
  {
    if (omp_get_thread_num() == 0) stay(4);
#pragma omp parallel if (no) /* first serialized */
#pragma omp parallel num_threads(1) /* second serialized */
    {
      if (omp_get_ancestor_thread_num(1) == 1) {
#pragma omp parallel if (no)
        stay(4);
      }
#pragma omp parallel num_threads(2)
      stay(4);
    }
  }
}

static void controls(void) {
#pragma omp parallel num_threads(4)
  {
    int thread = omp_get_thread_num();
    if (thread > 0) {
      omp_set_num_threads(10 + thread);
      omp_set_dynamic(thread % 2);
      omp_set_schedule((omp_sched_t)(thread == 3 ? omp_sched_dynamic | 0x80000000u : (unsigned)thread), 7 * thread);
      omp_set_default_device(thread);
    }
    report(4);
    if (thread == 1) long_work();
#pragma omp barrier
    puts("through");
  }
}

/* Both threads are inside a task, so the five tasks stay queued and two more are held. */
static void tasks(void) {
  static int first, second;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : first) final(1) /* producer */
    stay(2);
    while (reported == 0) usleep(1000);
#pragma omp task depend(in : first) depend(out : second) /* middle */
    second = first;
#pragma omp task depend(in : second) /* consumer */
    printf("%d\n", second);
    for (int i = 0; i < 5; i++) {
#pragma omp task priority(i % 3) /* queued */
      printf("%d\n", i);
    }
#pragma omp task if (0)
    {
      omp_set_num_threads(17);
      stay(2);
    }
  }
}

static void league(void) {
#pragma omp teams num_teams(2) thread_limit(1)
#pragma omp parallel
  stay(omp_get_num_teams());
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  if (strcmp(mode, "untouched") == 0) {
    ready(0);
    long_work();
  }
  omp_set_nested(1);
  omp_set_max_active_levels(3);
  printf("setting cancel-var=%s\nsetting max-task-priority-var=%d\nsetting num-procs-var=%d\n", omp_get_cancellation() ? "true" : "false",
         omp_get_max_task_priority(), omp_get_num_procs());
  if (strcmp(mode, "nested") == 0) nested();
  if (strcmp(mode, "serialized") == 0) serialized(argc < 0);
  if (strcmp(mode, "controls") == 0) controls();
  if (strcmp(mode, "tasks") == 0) tasks();
  if (strcmp(mode, "league") == 0) league();
  if (strcmp(mode, "between") == 0) {
#pragma omp parallel num_threads(4)
    usleep(1);
  }
  if (strcmp(mode, "wide") == 0) {
#pragma omp parallel
    {
      if (++reported == omp_get_num_threads()) ready(0);
      if (omp_get_thread_num() == 5) long_work();
    }
  }
  stay(1);
  return 0;
}
