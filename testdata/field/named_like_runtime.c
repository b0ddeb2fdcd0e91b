/* Legal: the program's own wait has a name that starts like a routine of OpenMP's, and gives up after a time. */
#include <omp.h>
#include "ready.h"
#include "relax.h"

volatile int busy = 1;

__attribute__((noipa)) int omp_set_lock_or_give_up(volatile int *word, long tries) {
  for (; *word && tries > 0; tries--) relax();
  return tries > 0;
}

int main(void) {
  ready(0);
#pragma omp parallel num_threads(2)
  printf("%d\n", omp_set_lock_or_give_up(&busy, 100000000000));
}
