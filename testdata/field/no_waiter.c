/* No rank waits for another. argv[1] says what they all do instead. */
#include <fcntl.h>
#include <mpi.h>
#include <string.h>

#include "ready.h"

static void compute(void) {
  volatile double sum = 0;
  for (;;) sum += 1;
}

/* Hardly uses the processor, and is nearly always found in the same read. */
static void consume_slow_stream(void) {
  char line[16];
  FILE *stream = popen("exec python3 -u -c 'import time\nwhile True: print(1); time.sleep(0.02)'", "r");
  while (fgets(line, sizeof line, stream) != NULL) continue;
}

static void await_file(void) {
  while (access("never.made", F_OK) != 0) usleep(2000);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (strcmp(argv[1], "compute") == 0) compute();
  if (strcmp(argv[1], "stream") == 0) consume_slow_stream();
  if (strcmp(argv[1], "await_file") == 0) await_file();
  long_work();
  return MPI_Finalize();
}
