/* Faults on the same address all the time, and jumps back, as a runtime does that checks for null pointers by faults. */
#include <setjmp.h>
#include <signal.h>

#include "ready.h"

static sigjmp_buf recovery;
static int *volatile missing;

static void recover(int number) {
  usleep(5000);
  siglongjmp(recovery, number);
}

int main(void) {
  signal(SIGSEGV, recover);
  ready(0);
  for (volatile long round = 0;; round++) {
    if (sigsetjmp(recovery, 1) == 0) *missing = 1;
  }
}
