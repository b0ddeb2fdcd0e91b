// Variables that are easily taken for others. With -DLIBRARY=NAME it is a library that the program links twice.
#include "../hangs/ready.h"

#ifdef LIBRARY
// Both libraries define it, and both use the first one's.
int total = 1;

extern "C" {
__attribute__((noinline)) void LIBRARY(int rounds);

__attribute__((noinline)) static void again(int rounds) { LIBRARY(rounds - 1); }

// It comes back to itself by tail calls, and then keeps its argument nowhere.
void LIBRARY(int rounds) {
  total += 10;
  if (rounds > 4) return again(rounds);
  if (rounds == 0) return;
  ready(0);
  for (;;) long_work();
}
}
#else
extern "C" void first(int), second(int);

struct Base {
  int x = 1;
};
struct Derived : Base {
  union {
    int x = 2;
  };
} derived;

int table[4] = {10, 11, 12, 13};
int i = 1;

void descend(int depth) {
  if (depth < 100) descend(depth + 1);
  first(0);
  second(5);
}

int main() {
  int i = 3;
  descend(0);
  return i;
}
#endif
