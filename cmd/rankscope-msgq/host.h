/* Go cannot call through a C pointer, so these functions do. */
#ifndef RANKSCOPE_HOST_H
#define RANKSCOPE_HOST_H

#include <stdint.h>
#include <stdlib.h>

#include "mqs.h"

struct mqs_image_info {
  const mqs_image_callbacks *calls;
};

struct mqs_process_info {
  mqs_process *process;
  const mqs_process_callbacks *calls;
  /* The Go side's state, or 0. */
  uintptr_t state;
};

mqs_process_info *host_info(mqs_process *);
void host_free(void *);
void host_print(const char *);
int host_pointer_size(mqs_process_info *);
int host_find(mqs_process_info *, char *name, mqs_taddr_t *address);
int host_fetch(mqs_process_info *, mqs_taddr_t address, int size, void *buffer);

#endif
