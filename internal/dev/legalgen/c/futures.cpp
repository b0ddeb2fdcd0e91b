// The waits of the C++ library, for fragments in C.
#include <future>

struct Handover {
  std::promise<void> promise;
  std::future<void> future = promise.get_future();
};

extern "C" {
void *cxx_new_handover() { return new Handover; }

void cxx_await_future(void *handover) { static_cast<Handover *>(handover)->future.get(); }

void cxx_keep_promise(void *handover) { static_cast<Handover *>(handover)->promise.set_value(); }

int cxx_use_static(int (*initialize)()) {
  static int value = initialize();
  return value;
}
}
