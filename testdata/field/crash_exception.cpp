// An exception that nothing catches ends in abort, whose handler waits for a debugger.
#include <csignal>
#include <stdexcept>

#include "ready.h"

static void await_debugger(int) { long_work(); }

int main(int argc, char **) {
  std::signal(SIGABRT, await_debugger);
  ready(0);
  if (argc > 0) throw std::runtime_error("no input");
}
