/* Threads that wait for each other on a futex. The program installs no handler, and imports no means to. */
#include "thread_modes.h"

#include <link.h>
#include <threads.h>

static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

/* These never end. */

static void lost_signal(void) {
  pthread_cond_signal(&work);
  idle_in_pool(NULL);
}

static void forgotten_pool(void) {
  spawn(idle_in_pool);
  pthread_join(spawn(idle_in_pool), NULL);
}

static void destroyed_condition(void) {
  spawn(idle_in_pool);
  while (!__atomic_load_n(&work.__data.__wrefs, __ATOMIC_SEQ_CST)) usleep(1000);
  pthread_cond_destroy(&work);
}

static void c11(void) {
  static mtx_t lock;
  static cnd_t arrival;
  mtx_init(&lock, mtx_plain);
  cnd_init(&arrival);
  mtx_lock(&lock);
  cnd_wait(&arrival, &lock);
}

static int is_signalled;

static void *signal_and_keep_mutex(void *unused) {
  pthread_mutex_lock(&queue_lock);
  is_signalled = 1;
  pthread_cond_signal(&work);
  pthread_mutex_lock(&log_lock);
  return unused;
}

static void retaken_mutex(void) {
  pthread_mutex_lock(&log_lock);
  pthread_mutex_lock(&queue_lock);
  spawn(signal_and_keep_mutex);
  while (!is_signalled) pthread_cond_wait(&work, &queue_lock);
}

/* With optimization this leaves no frame, and nor does sem_wait. */
__attribute__((noinline)) int take(sem_t *semaphore) { return sem_wait(semaphore); }

static void *await_space(void *unused) {
  static sem_t space;
  sem_init(&space, 0, 0);
  take(&space);
  sem_post(&items);
  return unused;
}

static void semaphores(void) {
  spawn(await_space);
  take(&items);
}

static void shared_in_name_only(void) {
  sem_t *on_heap = malloc(sizeof *on_heap);
  sem_init(on_heap, 1, 0);
  sem_wait(on_heap);
}

static void *read_table(void *unused) {
  pthread_rwlock_rdlock(&table);
  return unused;
}

static void writer_joins_reader(void) {
  pthread_rwlock_wrlock(&table);
  pthread_join(spawn(read_table), NULL);
}

static void upgrade(void) {
  pthread_rwlock_rdlock(&table);
  pthread_rwlock_wrlock(&table);
}

static pthread_barrier_t step;

static void *meet(void *unused) {
  pthread_barrier_wait(&step);
  return unused;
}

static void short_barrier(void) {
  pthread_barrier_init(&step, NULL, 4);
  spawn(meet);
  spawn(meet);
  meet(NULL);
}

static void once(void) {
  static pthread_once_t setup = PTHREAD_ONCE_INIT;
  pthread_once(&setup, once);
}

static void raw_futex(void) {
  static int word = 5;
  syscall(SYS_futex, &word, FUTEX_WAIT, 5, NULL);
}

static void spin_lock(void) {
  static pthread_spinlock_t counter_lock;
  pthread_spin_init(&counter_lock, PTHREAD_PROCESS_PRIVATE);
  pthread_spin_lock(&counter_lock);
  pthread_spin_lock(&counter_lock);
}

static void *print(void *unused) {
  puts("hello");
  return unused;
}

static void stream(void) {
  flockfile(stdout);
  pthread_join(spawn(print), NULL);
}

static int ignore_module(struct dl_phdr_info *module, size_t size, void *unused) { return 0; }

static void *list_modules(void *unused) {
  dl_iterate_phdr(ignore_module, NULL);
  return unused;
}

static int join_lister(struct dl_phdr_info *module, size_t size, void *unused) {
  return pthread_join(spawn(list_modules), NULL);
}

static void loader(void) { dl_iterate_phdr(join_lister, NULL); }

static void *lock_in_reverse(void *unused) {
  pthread_mutex_lock(&log_lock);
  sem_post(&items);
  pthread_rwlock_wrlock(&table);
  return unused;
}

static void locks_beside_pool(void) {
  spawn(idle_in_pool);
  pthread_rwlock_wrlock(&table);
  spawn(lock_in_reverse);
  sem_wait(&items);
  pthread_mutex_lock(&log_lock);
}

/* These are held up by a thread that can go on. */

static void *produce_late(void *unused) {
  long_work();
  sem_post(&items);
  return unused;
}

static void *consume(void *unused) {
  sem_wait(&items);
  return unused;
}

static void slow_producer(void) {
  spawn(idle_in_pool);
  spawn(produce_late);
  pthread_join(spawn(consume), NULL);
}

static void slow_writer(void) {
  pthread_rwlock_wrlock(&table);
  spawn(read_table);
  long_work();
}

static pthread_once_t tables = PTHREAD_ONCE_INIT;

static void *use_tables(void *unused);

static void build_tables(void) {
  spawn(use_tables);
  long_work();
}

static void *use_tables(void *unused) {
  pthread_once(&tables, build_tables);
  return unused;
}

static void slow_once(void) {
  spawn(use_tables);
  long_work();
}

/* These are healthy. */

static void compute(void) {
  for (volatile double sum = 0;; sum = sum + 1) continue;
}

static void idle_pool(void) {
  spawn(idle_in_pool);
  spawn(consume);
  compute();
}

static void *consume_all(void *unused) {
  for (;;) sem_wait(&items);
  return unused;
}

static void *produce_steadily(void *unused) {
  for (;;) {
    usleep(5000);
    sem_post(&items);
  }
  return unused;
}

static void pipeline(void) {
  spawn(consume_all);
  pthread_join(spawn(produce_steadily), NULL);
}

static void *consume_with_limit(void *unused) {
  struct timespec limit = in_an_hour();
  pthread_mutex_lock(&queue_lock);
  for (;;) pthread_cond_timedwait(&work, &queue_lock, &limit);
  return unused;
}

static void timed_pipeline(void) {
  spawn(consume_with_limit);
  for (;;) {
    usleep(5000);
    pthread_cond_signal(&work);
  }
}

static sem_t answers;

static void *answer(void *unused) {
  for (;;) {
    sem_wait(&items);
    sem_post(&answers);
  }
  return unused;
}

static void ping_pong(void) {
  sem_init(&answers, 0, 0);
  spawn(answer);
  for (;;) {
    sem_post(&items);
    sem_wait(&answers);
  }
}

int main(int argc, char **argv) {
  sem_init(&items, 0, 0);
  ready(0);
  MODE(lost_signal);
  MODE(forgotten_pool);
  MODE(destroyed_condition);
  MODE(c11);
  MODE(retaken_mutex);
  MODE(semaphores);
  MODE(shared_in_name_only);
  MODE(writer_joins_reader);
  MODE(upgrade);
  MODE(short_barrier);
  MODE(once);
  MODE(raw_futex);
  MODE(spin_lock);
  MODE(stream);
  MODE(loader);
  MODE(locks_beside_pool);
  MODE(slow_producer);
  MODE(slow_writer);
  MODE(slow_once);
  MODE(idle_pool);
  MODE(pipeline);
  MODE(timed_pipeline);
  MODE(ping_pong);
  return 1;
}
