/* Starts as many idle processes as its argument says, and then keeps starting ones that end at once. */
#include <stdlib.h>
#include <sys/wait.h>
#include "../hangs/ready.h"

int main(int argc, char **argv) {
  for (int count = atoi(argv[1]); count > 0; count--) {
    pid_t child = fork();
    if (child < 0) return 1;
    if (child == 0) return pause();
  }
  ready(0);
  for (;;) {
    if (fork() == 0) return usleep(1000);
    wait(NULL);
  }
}
