/* Loops that a compiler turns into the instructions of many extensions. The tests only disassemble them. */
#include <math.h>
#include <stdint.h>

#define N 1000

#define KERNELS(type, name)                                             \
  type name##_a[N], name##_b[N];                                        \
  type name##_sum(void) {                                               \
    type sum = 0;                                                       \
    for (int i = 0; i < N; i++) sum += name##_a[i] * name##_b[i];       \
    return sum;                                                         \
  }                                                                     \
  void name##_clamp(type limit, int n) {                                \
    for (int i = 0; i < n; i++)                                         \
      if (name##_a[i] > limit) name##_b[i] = limit;                     \
  }                                                                     \
  void name##_gather(const int *restrict index) {                       \
    for (int i = 0; i < N; i++) name##_a[i] = name##_b[index[i]];       \
  }                                                                     \
  void name##_scatter(const int *restrict index) {                      \
    for (int i = 0; i < N; i++) name##_a[index[i]] = name##_b[i];       \
  }                                                                     \
  void name##_convert(uint8_t *restrict narrow, double *restrict wide) { \
    for (int i = 0; i < N; i++) narrow[i] = name##_a[i];                \
    for (int i = 0; i < N; i++) wide[i] = name##_b[N - 1 - i];          \
  }

KERNELS(int8_t, bytes)
KERNELS(uint16_t, shorts)
KERNELS(int32_t, ints)
KERNELS(uint64_t, longs)
KERNELS(float, floats)
KERNELS(double, doubles)
KERNELS(_Float16, halves)

uint64_t bits(uint64_t a, uint64_t b, int n) {
  uint64_t high = (unsigned __int128)a * b >> 64;
  uint64_t rotated = a << 13 | a >> 51;
  return (high << n) + (~a & b) + (b & (b - 1)) + rotated + __builtin_popcountl(a) + __builtin_ctzl(b);
}

long rounded(double x, float y) { return (long)sqrt(x) + (unsigned)floorf(y) + lrint(x); }

int main(void) { return 0; }
