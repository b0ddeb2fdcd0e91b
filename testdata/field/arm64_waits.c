/* arm64_waits WAY: thread 1 waits as code for arm64 does, while thread 0 has gone to the end of the region.
   The ways that read the counter or count their tries are legal: they give up. */
#include <omp.h>
#include <stdint.h>
#include <string.h>

#include "ready.h"

volatile uint32_t door = 1;

static void wait_for_event(void) {
  uint32_t value;
  __asm__ volatile("sevl\n1: wfe\n ldaxr %w0, [%1]\n cbnz %w0, 1b" : "=&r"(value) : "r"(&door) : "memory");
}

static void wait_with_isb(void) {
  while (__atomic_load_n(&door, __ATOMIC_ACQUIRE)) __asm__ volatile("isb");
}

static void wait_by_exchange(void) {
  while (__atomic_exchange_n(&door, 1, __ATOMIC_ACQUIRE)) __asm__ volatile("yield");
}

static uint64_t ticks(void) {
  uint64_t now;
  __asm__ volatile("isb\n mrs %0, cntvct_el0" : "=r"(now));
  return now;
}

static void wait_until_deadline(void) {
  uint64_t deadline = ticks() + (1UL << 42);
  while (door && ticks() < deadline) __asm__ volatile("yield");
}

/* The count lives in a vector register. */
static void wait_while_counting(void) {
  for (double tries = 0; door && tries < 1e14; tries++) __asm__ volatile("yield");
}

int main(int argc, char **argv) {
  ready(0);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    if (strcmp(argv[1], "event") == 0) wait_for_event();
    if (strcmp(argv[1], "isb") == 0) wait_with_isb();
    if (strcmp(argv[1], "exchange") == 0) wait_by_exchange();
    if (strcmp(argv[1], "deadline") == 0) wait_until_deadline();
    if (strcmp(argv[1], "counting") == 0) wait_while_counting();
  }
}
