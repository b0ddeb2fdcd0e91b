/* Variables of every kind, in frames that an optimizer inlines, clones and erases. It sleeps in the innermost.
   With an argument it spins there, with its numbers in registers. */
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../hangs/ready.h"

enum phase { SETUP, SOLVE = 5, FAILED = -2 };
enum option { VERBOSE = 1, RESTART = 2, DUMP = 8 };
struct cell {
  double mass;
  short id;
  struct cell *next;
};
typedef struct {
  int n[2];
  enum phase phase;
  unsigned small : 3;
  int negative : 5;
  unsigned long long wide : 40;
  union {
    float ratio;
    uint32_t bits;
  };
  char name[12];
  struct cell *cells;
} grid_t;
struct message {
  int length;
  int items[];
};
struct pair {
  int kept;
  long also;
};

int step = 7;
static long hidden_step = -9000000000;
unsigned long long largest = ~0ULL;
__int128 huge = -((__int128)3 << 100);
float single = 0.1f;
double tolerance = 1e-9;
long double extended = 1.25L;
double complex impedance = 1.5 - 2.0 * I;
bool converged = true;
char letter = 'x';
int8_t tiny = -5;
uint8_t bytes[3] = {0, 200, 7};
const char *title = "heat \"2D\"\n";
enum option options = VERBOSE | DUMP;
int matrix[2][3] = {{1, 2, 3}, {4, 5, 6}};
int long_array[1000] = {[999] = 4};
grid_t grid = {.n = {64, 32}, .phase = FAILED, .small = 5, .negative = -7, .wide = 1ULL << 39, .name = "coarse"};
struct message *message;
struct cell *nothing;
struct cell *wild = (struct cell *)0x123450;
void *opaque = &grid;
_Thread_local int per_thread = 11;
volatile int sink, spins;

__attribute__((noinline)) int counted(void) {
  static int calls = 40;
  return ++calls;
}

#ifdef __aarch64__
#define FLOATING "w"
#else
#define FLOATING "x"
#endif

__attribute__((noinline)) static void spin(double factor, float part) {
  ready(0);
  double scaled = factor * sink;
  float rest = part * sink;
  int rounds = sink;
  while (spins) __asm__ volatile("" : : "r"(rounds), FLOATING(scaled), FLOATING(rest));
  sink = rounds + (int)scaled + (int)rest;
}

/* Its arguments are dead during the call, and only its caller knows them. */
__attribute__((noinline)) static void block(int dead, long depth, const char *why, double *values) {
  int step = dead + 1;
  int derived = dead * 3 - 2;
  sink = step + derived + (int)depth + why[0] + (int)values[1];
  if (spins) spin(values[0], (float)values[1]);
  ready(0);
  while (sink) pause();
  sink = (int)depth;
}

__attribute__((noinline)) void erased(int passed, double *values) {
  sink = passed;
  block(passed, sink, spins ? "spins" : "sleeps", values);
}

static inline void inlined(const struct pair *pair, int count, double *values) {
  const int constant = -12;
  int twice = 2 * count;
  erased(count, values);
  sink = pair->kept + (int)pair->also + twice + constant;
}

__attribute__((noinline)) void solve(grid_t *g, int count, double weight) {
  double values[count];
  double table[2][count];
  struct pair pair = {sink + 3, sink + 4L};
  int i = 1;
  for (int i = 0; i < count; i++) table[0][i] = table[1][i] = values[i] = weight * (i + 1);
  table[1][2] = -1;
  __asm__ volatile("" : : "r"(table) : "memory");
  {
    int shadowed = 1;
    sink = shadowed;
    {
      int shadowed = counted();
      inlined(&pair, count, values);
      sink = shadowed + i + g->n[0] + (int)(weight + table[1][1]);
    }
  }
}

int main(int argc, char **argv) {
  static struct cell cells[2] = {{.mass = 2.5, .id = 1, .next = &cells[1]}, {.mass = -0.125, .id = 2}};
  int lost = atoi("5") + getpid();
  sink = lost;
  sink = 0;
  spins = argc > 1;
  grid.cells = cells;
  grid.ratio = 0.5f;
  hidden_step += argc > 5;
  per_thread++;
  message = malloc(sizeof *message + 2 * sizeof(int));
  *message = (struct message){.length = 2};
  message->items[1] = 77;
  solve(&grid, 3, 1.5);
  return (int)hidden_step + argv[0][0];
}
