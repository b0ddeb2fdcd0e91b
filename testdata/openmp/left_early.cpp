// A return leaves the lock locked, and its holder goes on to the end of the region.
#include <omp.h>

#include <atomic>

#include "../hangs/ready.h"

static omp_nest_lock_t guard;
static std::atomic<bool> taken;

static int look_up(int key) {
  omp_set_nest_lock(&guard);
  if (key == 1) return taken = true;
  omp_unset_nest_lock(&guard);
  return 0;
}

int main() {
  omp_init_nest_lock(&guard);
  ready(0);
#pragma omp parallel num_threads(2)
  {
    while (omp_get_thread_num() == 0 && !taken) usleep(1000);
    look_up(omp_get_thread_num());
  }
}
