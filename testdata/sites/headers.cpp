// Waits in code that comes from the headers of the standard library.
#include <condition_variable>
#include <mutex>

#include "../hangs/ready.h"

int main() {
  std::mutex mutex;
  std::condition_variable changed;
  bool done = false;
  std::unique_lock<std::mutex> lock(mutex);
  ready(0);
  changed.wait(lock, [&] { return done; });  // waits
  return 0;
}
