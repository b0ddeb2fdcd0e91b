/* Built twice: as a library, and with -DPROGRAM as a program that links one copy and opens another. */
#ifndef PROGRAM
int NAME(copied) = 1;
static int twin = TWIN;
_Thread_local int NAME(local) = 2;

int NAME(touch)(void) {
  NAME(local) += 20;
  return twin++;
}
#else
#include <dlfcn.h>

#include "../hangs/ready.h"

extern int linked_copied;
int linked_touch(void);

int main(int argc, char **argv) {
  linked_copied = 5;
  linked_touch();
  int (*touch)(void) = (int (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "opened_touch");
  touch();
  touch();
  ready(0);
  long_work();
}
#endif
