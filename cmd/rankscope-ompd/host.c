#include "host.h"

/* These are for the Go side, and must not meet a name of the debugger's. */
#pragma GCC visibility push(hidden)

ompd_rc_t host_allocate(const ompd_callbacks_t *host, ompd_size_t size, void **block) {
  return host->alloc_memory(size, block);
}

ompd_rc_t host_free(const ompd_callbacks_t *host, void *block) { return host->free_memory(block); }

void host_print(const ompd_callbacks_t *host, const char *text) {
  if (host->print_string) {
    host->print_string(text, 0);
  }
}

ompd_rc_t host_sizes(const ompd_callbacks_t *host, ompd_address_space_context_t *process,
                     ompd_device_type_sizes_t *sizes) {
  return host->sizeof_type(process, sizes);
}

ompd_rc_t host_find_symbol(const ompd_callbacks_t *host, ompd_address_space_context_t *process, const char *name,
                           ompd_address_t *address) {
  return host->symbol_addr_lookup(process, NULL, name, address, NULL);
}

ompd_rc_t host_read(const ompd_callbacks_t *host, ompd_address_space_context_t *process, ompd_addr_t address,
                    ompd_size_t size, void *buffer) {
  ompd_address_t start = {.segment = ompd_segment_none, .address = address};
  return host->read_memory(process, NULL, &start, size, buffer);
}

uint64_t host_stop_number(rankscope_ompd_stop_number_fn_t callback, ompd_address_space_context_t *process) {
  return callback(process);
}

const char *host_describe(rankscope_ompd_describe_fn_t callback, ompd_address_space_context_t *process) {
  return callback(process);
}
