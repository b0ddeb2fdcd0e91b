/* Calls back into the debugger, which is the library's host. Go cannot call through a C pointer, so these do. */
#ifndef RANKSCOPE_HOST_H
#define RANKSCOPE_HOST_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "mqs.h"

struct mqs_image_info {
  const mqs_image_callbacks *callbacks;
};

struct mqs_process_info {
  mqs_process *process;
  const mqs_process_callbacks *callbacks;
  /* A cgo.Handle of the Go side's state, or 0 before its first use. */
  uintptr_t go_handle;
};

mqs_process_info *host_process_info(mqs_process *process);
void host_free(void *block);
void host_print(const char *text);
int host_pointer_size(mqs_process_info *info);
bool host_find_symbol(mqs_process_info *info, char *name, mqs_taddr_t *address);
bool host_fetch(mqs_process_info *info, mqs_taddr_t address, int size, void *buffer);

#endif
