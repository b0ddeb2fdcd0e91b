// Takes one mutex twice, through the standard library's inline functions.
#include <mutex>
#include <thread>

#include "../hangs/ready.h"

std::mutex ledger;

int main() {
  std::thread([] {}).join();
  std::lock_guard<std::mutex> once(ledger);
  ready(0);
  std::lock_guard<std::mutex> again(ledger);
}
