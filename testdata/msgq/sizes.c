/* Prints the layout of the interface's structures, as the header that is included before it declares them. */
#include <stddef.h>
#include <stdio.h>

#define VALUE(name) printf("%s %ld\n", #name, (long)(name));
#define MEMBER(name) printf("  %s %zu %zu\n", #name, offsetof(type, name), sizeof(((type *)0)->name));
#define STRUCTURE(name, members) { typedef name type; VALUE(sizeof(name)) members }

int main(void) {
  VALUE(MQS_INTERFACE_COMPATIBILITY) VALUE(mqs_ok) VALUE(mqs_no_information) VALUE(mqs_end_of_list) VALUE(mqs_lang_c)
  VALUE(mqs_pending_sends) VALUE(mqs_pending_receives) VALUE(mqs_unexpected_messages)
  VALUE(mqs_st_pending) VALUE(mqs_st_matched) VALUE(mqs_st_complete) VALUE(sizeof(mqs_taddr_t)) VALUE(sizeof(mqs_tword_t))
  STRUCTURE(mqs_target_type_sizes, MEMBER(short_size) MEMBER(int_size) MEMBER(long_size) MEMBER(long_long_size) MEMBER(pointer_size))
  STRUCTURE(mqs_communicator, MEMBER(unique_id) MEMBER(local_rank) MEMBER(size) MEMBER(name))
  STRUCTURE(mqs_pending_operation, MEMBER(status) MEMBER(desired_local_rank) MEMBER(desired_global_rank) MEMBER(tag_wild) MEMBER(desired_tag)
            MEMBER(desired_length) MEMBER(system_buffer) MEMBER(buffer) MEMBER(actual_local_rank) MEMBER(actual_global_rank)
            MEMBER(actual_tag) MEMBER(actual_length) MEMBER(extra_text) MEMBER(extra_text[1]))
  STRUCTURE(mqs_basic_callbacks, MEMBER(mqs_malloc_fp) MEMBER(mqs_free_fp) MEMBER(mqs_dprints_fp) MEMBER(mqs_errorstring_fp)
            MEMBER(mqs_put_image_info_fp) MEMBER(mqs_get_image_info_fp) MEMBER(mqs_put_process_info_fp) MEMBER(mqs_get_process_info_fp))
  STRUCTURE(mqs_image_callbacks, MEMBER(mqs_get_type_sizes_fp) MEMBER(mqs_find_function_fp) MEMBER(mqs_find_symbol_fp)
            MEMBER(mqs_find_type_fp) MEMBER(mqs_field_offset_fp) MEMBER(mqs_sizeof_fp))
  STRUCTURE(mqs_process_callbacks, MEMBER(mqs_get_global_rank_fp) MEMBER(mqs_get_image_fp) MEMBER(mqs_fetch_data_fp) MEMBER(mqs_target_to_host_fp))
  return 0;
}
