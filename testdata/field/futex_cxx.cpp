// The waits of the C++ library, with nobody to end them. It needs -std=c++20.
#include <atomic>
#include <barrier>
#include <condition_variable>
#include <cstring>
#include <future>
#include <latch>
#include <memory>
#include <semaphore>
#include <shared_mutex>
#include <thread>

#include "ready.h"

#define MODE(name) \
  if (std::strcmp(argv[1], #name) == 0) name()

static void future() {
  std::promise<int> promise;
  std::shared_future<int> result = promise.get_future().share();
  std::async(std::launch::async, [&] { result.wait(); }).get();
}

static void timed_future() {
  std::promise<int> promise;
  promise.get_future().wait_for(std::chrono::hours(1));
}

static void condition() {
  static std::mutex mutex;
  static std::condition_variable arrival;
  std::unique_lock lock(mutex);
  arrival.wait(lock);
}

static void atomic() {
  static std::atomic<int> generation;
  generation.wait(0);
}

static void wide_atomic() { std::make_unique<std::atomic<long>>()->wait(0); }

static void latch() {
  static std::latch started(2);
  started.arrive_and_wait();
}

static void barrier() {
  std::barrier step(2);
  step.arrive_and_wait();
}

static void semaphore() {
  static std::counting_semaphore<4> slots(0);
  slots.acquire();
}

static void shared_mutex() {
  static std::shared_mutex table;
  std::unique_lock writing(table);
  std::thread([] { std::shared_lock reading(table); }).join();
}

static void call_once() {
  static std::once_flag setup;
  std::call_once(setup, [] { std::thread(call_once).join(); });
}

static void guard() {
  static int settings = (std::thread(guard).join(), 1);
}

int main(int argc, char **argv) {
  ready(0);
  MODE(future);
  MODE(timed_future);
  MODE(condition);
  MODE(atomic);
  MODE(wide_atomic);
  MODE(latch);
  MODE(barrier);
  MODE(semaphore);
  MODE(shared_mutex);
  MODE(call_once);
  MODE(guard);
  return 1;
}
