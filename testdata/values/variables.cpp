// Classes, namespaces and the standard library, in a method that sleeps.
#include <array>
#include <atomic>
#include <complex>
#include <memory>
#include <string>
#include <vector>

#include "../hangs/ready.h"

namespace physics {
double gravity = 9.81;
int level = 2;
namespace {
int unnamed = 3;
}
enum class Model : unsigned char { Euler, Stokes = 200 };
}  // namespace physics
int level = 1;

struct Counted {
  long uses = 17;
};
struct Named : virtual Counted {
  std::string name = "a name that is too long for the object itself";
  virtual ~Named() = default;
};
template <typename T>
struct Box {
  T content;
};

namespace physics {
struct Solver : Named {
  static int instances;
  static constexpr int order = 4;
  int iteration = 41;
  Model model = Model::Stokes;
  std::vector<double> residuals = {0.5, 0.25};
  std::array<int, 3> shape = {4, 5, 6};
  std::unique_ptr<Box<float>> box{new Box<float>{2.5f}};
  std::shared_ptr<int> shared = std::make_shared<int>(8);
  std::atomic<int> done{6};
  std::complex<double> shift{1, -1};
  void run(const std::string &label, int &counter);
};
int Solver::instances = 1;

volatile int sink = 1;

__attribute__((noinline)) void Solver::run(const std::string &label, int &counter) {
  std::vector<std::string> words = {"one", ""};
  int captured = sink + 20;
  auto sleep = [&captured](int argument) __attribute__((noinline)) {
    ready(0);
    while (sink) pause();
    sink = captured + argument;
  };
  sleep(sink + 30);
  sink = unnamed++ + iteration + counter + order + int(label.size() + words.size());
}
}  // namespace physics

int main() {
  physics::Solver solver;
  int counter = 99;
  solver.run("short", counter);
  return counter;
}
