/* The types of "The MPI Message Queue Dumping Interface", version 1.0, of the MPI Forum. The standard fixes
   the names and the order of their members. */
#ifndef RANKSCOPE_MQS_H
#define RANKSCOPE_MQS_H

#include <stddef.h>

typedef unsigned long mqs_taddr_t;
typedef long mqs_tword_t;

/* The debugger's objects, and what the library attaches to them. */
typedef struct mqs_image mqs_image;
typedef struct mqs_process mqs_process;
typedef struct mqs_type mqs_type;
typedef struct mqs_image_info mqs_image_info;
typedef struct mqs_process_info mqs_process_info;

enum { MQS_INTERFACE_COMPATIBILITY = 2 };
enum { mqs_ok, mqs_no_information, mqs_end_of_list };
enum { mqs_pending_sends, mqs_pending_receives, mqs_unexpected_messages };
enum { mqs_st_pending, mqs_st_matched, mqs_st_complete };
enum { mqs_lang_c = 'c' };

typedef struct {
  int short_size;
  int int_size;
  int long_size;
  int long_long_size;
  int pointer_size;
  /* Open MPI's header has these too, so a debugger may write them. */
  int bool_size;
  int size_t_size;
} mqs_target_type_sizes;

typedef struct {
  mqs_taddr_t unique_id;
  mqs_tword_t local_rank;
  mqs_tword_t size;
  char name[64];
} mqs_communicator;

typedef struct {
  int status;
  mqs_tword_t desired_local_rank;
  mqs_tword_t desired_global_rank;
  int tag_wild;
  mqs_tword_t desired_tag;
  mqs_tword_t desired_length;
  int system_buffer;
  mqs_taddr_t buffer;
  mqs_tword_t actual_local_rank;
  mqs_tword_t actual_global_rank;
  mqs_tword_t actual_tag;
  mqs_tword_t actual_length;
  char extra_text[5][64];
} mqs_pending_operation;

typedef struct {
  void *(*mqs_malloc_fp)(size_t size);
  void (*mqs_free_fp)(void *block);
  void (*mqs_dprints_fp)(const char *text);
  char *(*mqs_errorstring_fp)(int code);
  void (*mqs_put_image_info_fp)(mqs_image *, mqs_image_info *);
  mqs_image_info *(*mqs_get_image_info_fp)(mqs_image *);
  void (*mqs_put_process_info_fp)(mqs_process *, mqs_process_info *);
  mqs_process_info *(*mqs_get_process_info_fp)(mqs_process *);
} mqs_basic_callbacks;

typedef struct {
  void (*mqs_get_type_sizes_fp)(mqs_process *, mqs_target_type_sizes *);
  int (*mqs_find_function_fp)(mqs_image *, char *name, int language, mqs_taddr_t *address);
  int (*mqs_find_symbol_fp)(mqs_image *, char *name, mqs_taddr_t *address);
  mqs_type *(*mqs_find_type_fp)(mqs_image *, char *name, int language);
  int (*mqs_field_offset_fp)(mqs_type *, char *member);
  int (*mqs_sizeof_fp)(mqs_type *);
} mqs_image_callbacks;

typedef struct {
  int (*mqs_get_global_rank_fp)(mqs_process *);
  mqs_image *(*mqs_get_image_fp)(mqs_process *);
  int (*mqs_fetch_data_fp)(mqs_process *, mqs_taddr_t address, int size, void *buffer);
  void (*mqs_target_to_host_fp)(mqs_process *, const void *in, void *out, int size);
} mqs_process_callbacks;

#endif
