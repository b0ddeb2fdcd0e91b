/* Calls back into the debugger, which is the library's host. Go cannot call through a C pointer, so these do. */
#ifndef RANKSCOPE_HOST_H
#define RANKSCOPE_HOST_H

#include <stdlib.h>

#include "rankscope_ompd.h"

/* Go has no const. With these names, the compiler holds each entry point against its declaration. */
typedef const char const_char;
typedef const void const_void;
typedef const ompd_callbacks_t const_callbacks;
typedef const char *const const_text;

ompd_rc_t host_allocate(const ompd_callbacks_t *host, ompd_size_t size, void **block);
ompd_rc_t host_free(const ompd_callbacks_t *host, void *block);
void host_print(const ompd_callbacks_t *host, const char *text);
ompd_rc_t host_sizes(const ompd_callbacks_t *host, ompd_address_space_context_t *process,
                     ompd_device_type_sizes_t *sizes);
ompd_rc_t host_find_symbol(const ompd_callbacks_t *host, ompd_address_space_context_t *process, const char *name,
                           ompd_address_t *address);
ompd_rc_t host_read(const ompd_callbacks_t *host, ompd_address_space_context_t *process, ompd_addr_t address,
                    ompd_size_t size, void *buffer);
uint64_t host_stop_number(rankscope_ompd_stop_number_fn_t callback, ompd_address_space_context_t *process);
const char *host_describe(rankscope_ompd_describe_fn_t callback, ompd_address_space_context_t *process);

#endif
