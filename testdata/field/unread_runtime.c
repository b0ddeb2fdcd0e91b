/* Two threads take two locks in opposite orders. Linked statically and stripped, its runtime cannot be read. */
#include <omp.h>

#include "ready.h"

int main(void) {
  omp_lock_t locks[2];
  omp_init_lock(&locks[0]);
  omp_init_lock(&locks[1]);
#pragma omp parallel num_threads(2)
  {
    int own = omp_get_thread_num();
    omp_set_lock(&locks[own]);
#pragma omp barrier
    if (own == 0) ready(0);
    omp_set_lock(&locks[1 - own]);
  }
  return 0;
}
