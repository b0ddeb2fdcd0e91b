/* Makes a job's gates in the working folder or, given a number, opens that gate and prints who stood there. */
#include "legal.h"
#include <sys/stat.h>

static void make_gate(struct gate *gate, int number) {
  pthread_mutexattr_t shared_mutex;
  pthread_mutexattr_init(&shared_mutex);
  pthread_mutexattr_setpshared(&shared_mutex, PTHREAD_PROCESS_SHARED);
  pthread_mutex_init(&gate->mutex, &shared_mutex);

  pthread_condattr_t shared_condition;
  pthread_condattr_init(&shared_condition);
  pthread_condattr_setpshared(&shared_condition, PTHREAD_PROCESS_SHARED);
  pthread_cond_init(&gate->condition, &shared_condition);

  sem_init(&gate->semaphore, 1, 0);
  snprintf(gate->fifo, sizeof gate->fifo, "%s/fifo%d", get_current_dir_name(), number);
  require(mkfifo(gate->fifo, 0600) == 0, gate->fifo);
}

static void open_gate(struct gate *gate) {
  require(!gate->passed, "the hold ended before its gate was opened");
  printf("%d %d\n", gate->rank, gate->thread);
  pthread_mutex_lock(&gate->mutex);
  gate->open = 1;
  pthread_cond_broadcast(&gate->condition);
  pthread_mutex_unlock(&gate->mutex);
  sem_post(&gate->semaphore);

  /* MPI_File_open may open its file again, so the name goes before the last writer does. */
  int fifo = open(gate->fifo, O_RDWR);
  unlink(gate->fifo);
  require(write(fifo, "", 1) == 1, gate->fifo);
}

int main(int argc, char **argv) {
  struct gate *all = map_gates("gates");
  if (argc > 1) {
    open_gate(&all[atoi(argv[1])]);
    return 0;
  }
  for (int number = 0; number < GATES; number++) make_gate(&all[number], number);
}
