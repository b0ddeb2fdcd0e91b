// Two threads each await an atomic that only the other would set afterwards.
#include <omp.h>

#include <atomic>
#include <thread>
#include <vector>

#include "ready.h"

int main() {
  std::atomic<bool> loaded{false};
  std::vector<std::atomic<long>> stages(2);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    ready(0);
    while (!loaded) std::this_thread::yield();
    stages[1]++;
  } else {
    while (stages[omp_get_thread_num()].load(std::memory_order_acquire) < 1 && !loaded.load()) continue;
    loaded = true;
  }
}
