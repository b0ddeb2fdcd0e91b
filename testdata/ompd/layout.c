/* Prints the sizes, offsets and values of whichever OMPD header the compiler is told to include. */
#include <stddef.h>
#include <stdio.h>

#define SHOW(expression) printf("%s %ld\n", #expression, (long)(expression))
#define INTEGER(type) SHOW(sizeof(type)), SHOW((type)-1 < 0)
#define CALLBACK(name) SHOW(offsetof(ompd_callbacks_t, name))

int main(void) {
  INTEGER(ompd_size_t), INTEGER(ompd_wait_id_t), INTEGER(ompd_addr_t), INTEGER(ompd_word_t), INTEGER(ompd_seg_t);
  INTEGER(ompd_device_t), INTEGER(ompd_thread_id_t), INTEGER(ompd_icv_id_t), INTEGER(ompd_rc_t), INTEGER(ompd_scope_t);
  SHOW(sizeof(ompd_address_t)), SHOW(offsetof(ompd_address_t, address)), SHOW(ompd_segment_none);
  SHOW(sizeof(ompd_frame_info_t)), SHOW(offsetof(ompd_frame_info_t, frame_flag));
  SHOW(sizeof(ompd_device_type_sizes_t)), SHOW(offsetof(ompd_device_type_sizes_t, sizeof_pointer));
  CALLBACK(alloc_memory), CALLBACK(free_memory), CALLBACK(print_string), CALLBACK(sizeof_type);
  CALLBACK(symbol_addr_lookup), CALLBACK(read_memory), CALLBACK(write_memory), CALLBACK(read_string);
  CALLBACK(device_to_host), CALLBACK(host_to_device), CALLBACK(get_thread_context_for_thread_id);
  SHOW(ompd_scope_global), SHOW(ompd_scope_address_space), SHOW(ompd_scope_thread), SHOW(ompd_scope_parallel);
  SHOW(ompd_scope_implicit_task), SHOW(ompd_scope_task);
  SHOW(ompd_rc_ok), SHOW(ompd_rc_unavailable), SHOW(ompd_rc_stale_handle), SHOW(ompd_rc_bad_input), SHOW(ompd_rc_error);
  SHOW(ompd_rc_unsupported), SHOW(ompd_rc_needs_state_tracking), SHOW(ompd_rc_incompatible);
  SHOW(ompd_rc_device_read_error), SHOW(ompd_rc_device_write_error), SHOW(ompd_rc_nomem), SHOW(ompd_rc_incomplete);
  SHOW(ompd_rc_callback_error);
  return 0;
}
