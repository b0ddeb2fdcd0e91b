/* Stalls behind a thread until its input ends. Then it exits with 7. */
#include <pthread.h>
#include <stdio.h>

#include "../hangs/ready.h"

static void *read_all(void *unused) {
  ready(0);
  while (getchar() != EOF) continue;
  return unused;
}

int main(void) {
  pthread_t reader;
  pthread_create(&reader, NULL, read_all, NULL);
  pthread_join(reader, NULL);
  return 7;
}
