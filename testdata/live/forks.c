/* A healthy OpenMP program whose children live for a few milliseconds. Every other one runs another program. */
#include <sys/wait.h>

#include "../hangs/ready.h"

int main(void) {
  int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
  threads++;
  ready(0);
  for (int round = 0; threads == 2; round++) {
    if (fork() == 0) {
      usleep(round % 20 * 500);
      if (round % 2) execl("/bin/true", "true", (char *)NULL);
      _exit(0);
    }
    wait(NULL);
  }
  return 1;
}
