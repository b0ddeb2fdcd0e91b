/* Rank 0 waits for rank 1, which is hard to find. Each argument names a thing that rank 1 does before it works.
   Legal, but for "exit". With "all", every rank does them. */
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include "../hangs/ready.h"

static int rank, size, word;
static char **arguments;

static int wanted(const char *name) {
  for (char **argument = arguments + 1; *argument; argument++)
    if (strcmp(*argument, name) == 0) return 1;
  return 0;
}

/* Moves the variables to the heap and writes over their first place, as setproctitle does. */
static void overwrite_variables(char **original) {
  for (char **variable = original; *variable; variable++) {
    char *text = *variable;
    char *name = strndup(text, strcspn(text, "="));
    char *value = strdup(text + strlen(name) + 1);
    setenv(name, value, 1);
    if (*variable == text) *variable = strdup(text);
    memset(text, 0, strlen(text));
  }
}

/* MPI_Init fails in a rank whose peer has gone. */
static void await_initialization_of_all(void) {
  char path[32];
  snprintf(path, sizeof path, "initialized.%d", rank);
  fclose(fopen(path, "w"));
  for (int peer = 0; peer < size; peer++) {
    snprintf(path, sizeof path, "initialized.%d", peer);
    while (access(path, F_OK) != 0) usleep(1000);
  }
}

static void *communicate(void *unused) {
  ready(rank);
  if (rank == 1 && wanted("exit")) _exit(0);
  if (rank == 1 && wanted("exec")) execle("/bin/sleep", "sleep", "3600", NULL, (char *[]){NULL});
  if (rank == 1) {
    long_work();
    MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  if (rank == 0) MPI_Recv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
  return unused;
}

int main(int argc, char **argv, char **original_variables) {
  int provided;
  arguments = argv;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  await_initialization_of_all();
  int hides = rank == 1 || wanted("all");
  if (hides && wanted("overwrite")) overwrite_variables(original_variables);
  if (hides && wanted("clear")) clearenv();
  if (hides && wanted("private")) prctl(PR_SET_DUMPABLE, 0);
  if (hides && wanted("headless")) {
    pthread_t heir;
    pthread_create(&heir, NULL, communicate, NULL);
    pthread_exit(NULL);
  }
  communicate(NULL);
}
