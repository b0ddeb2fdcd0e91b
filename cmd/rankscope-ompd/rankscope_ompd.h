/* The interface of librankscope_ompd.so: OMPD as OpenMP 5.2 defines it for tools, and one extension.
   A tool that has an omp-tools.h can keep that. It then defines RANKSCOPE_OMPD_ONLY_EXTENSION, and includes this after it. */
#ifndef RANKSCOPE_OMPD_H
#define RANKSCOPE_OMPD_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef RANKSCOPE_OMPD_ONLY_EXTENSION

typedef uint64_t ompd_size_t;
typedef uint64_t ompd_wait_id_t;
typedef uint64_t ompd_addr_t;
typedef int64_t ompd_word_t;
typedef uint64_t ompd_seg_t;
typedef uint64_t ompd_device_t;
typedef uint64_t ompd_thread_id_t;
typedef uint64_t ompd_icv_id_t;

#define ompd_segment_none 0
/* The enumeration of control variables starts from this id. */
#define ompd_icv_undefined 0
/* The kinds of native thread id. A pthread_t takes 8 bytes, and an LWP 4 or 8. */
#define OMPD_THREAD_ID_PTHREAD 0
#define OMPD_THREAD_ID_LWP 1

typedef enum ompd_scope_t {
  ompd_scope_global = 1,
  ompd_scope_address_space = 2,
  ompd_scope_thread = 3,
  ompd_scope_parallel = 4,
  ompd_scope_implicit_task = 5,
  ompd_scope_task = 6
} ompd_scope_t;

typedef enum ompd_rc_t {
  ompd_rc_ok = 0,
  ompd_rc_unavailable = 1,
  ompd_rc_stale_handle = 2,
  ompd_rc_bad_input = 3,
  ompd_rc_error = 4,
  ompd_rc_unsupported = 5,
  ompd_rc_needs_state_tracking = 6,
  ompd_rc_incompatible = 7,
  ompd_rc_device_read_error = 8,
  ompd_rc_device_write_error = 9,
  ompd_rc_nomem = 10,
  ompd_rc_incomplete = 11,
  ompd_rc_callback_error = 12
} ompd_rc_t;

typedef struct ompd_address_t {
  ompd_seg_t segment;
  ompd_addr_t address;
} ompd_address_t;

typedef struct ompd_frame_info_t {
  ompd_address_t frame_address;
  ompd_word_t frame_flag;
} ompd_frame_info_t;

typedef struct ompd_device_type_sizes_t {
  uint8_t sizeof_char;
  uint8_t sizeof_short;
  uint8_t sizeof_int;
  uint8_t sizeof_long;
  uint8_t sizeof_long_long;
  uint8_t sizeof_pointer;
} ompd_device_type_sizes_t;

/* The library makes handles, and the tool makes contexts. Neither looks inside the other's. */
typedef struct _ompd_aspace_handle ompd_address_space_handle_t;
typedef struct _ompd_thread_handle ompd_thread_handle_t;
typedef struct _ompd_parallel_handle ompd_parallel_handle_t;
typedef struct _ompd_task_handle ompd_task_handle_t;
typedef struct _ompd_aspace_cont ompd_address_space_context_t;
typedef struct _ompd_thread_cont ompd_thread_context_t;

typedef ompd_rc_t (*ompd_callback_memory_alloc_fn_t)(ompd_size_t size, void **block);
typedef ompd_rc_t (*ompd_callback_memory_free_fn_t)(void *block);
typedef ompd_rc_t (*ompd_callback_print_string_fn_t)(const char *text, int category);
typedef ompd_rc_t (*ompd_callback_sizeof_fn_t)(ompd_address_space_context_t *process, ompd_device_type_sizes_t *sizes);
typedef ompd_rc_t (*ompd_callback_symbol_addr_fn_t)(ompd_address_space_context_t *process,
                                                    ompd_thread_context_t *thread, const char *name,
                                                    ompd_address_t *address, const char *file);
typedef ompd_rc_t (*ompd_callback_memory_read_fn_t)(ompd_address_space_context_t *process,
                                                    ompd_thread_context_t *thread, const ompd_address_t *address,
                                                    ompd_size_t size, void *buffer);
typedef ompd_rc_t (*ompd_callback_memory_write_fn_t)(ompd_address_space_context_t *process,
                                                     ompd_thread_context_t *thread, const ompd_address_t *address,
                                                     ompd_size_t size, const void *buffer);
typedef ompd_rc_t (*ompd_callback_device_host_fn_t)(ompd_address_space_context_t *process, const void *input,
                                                    ompd_size_t unit_size, ompd_size_t count, void *output);
typedef ompd_rc_t (*ompd_callback_get_thread_context_for_thread_id_fn_t)(ompd_address_space_context_t *process,
                                                                         ompd_thread_id_t kind, ompd_size_t id_size,
                                                                         const void *id,
                                                                         ompd_thread_context_t **thread);

/* The library needs those that are marked. It also calls print_string if that is there, and never the rest. */
typedef struct ompd_callbacks_t {
  ompd_callback_memory_alloc_fn_t alloc_memory; /* needed */
  ompd_callback_memory_free_fn_t free_memory;   /* needed */
  ompd_callback_print_string_fn_t print_string;
  ompd_callback_sizeof_fn_t sizeof_type;             /* needed */
  ompd_callback_symbol_addr_fn_t symbol_addr_lookup; /* needed */
  ompd_callback_memory_read_fn_t read_memory;        /* needed */
  ompd_callback_memory_write_fn_t write_memory;
  ompd_callback_memory_read_fn_t read_string;
  ompd_callback_device_host_fn_t device_to_host;
  ompd_callback_device_host_fn_t host_to_device;
  ompd_callback_get_thread_context_for_thread_id_fn_t get_thread_context_for_thread_id;
} ompd_callbacks_t;

/* The library. Its version string is its own, and is not to be freed. */
ompd_rc_t ompd_initialize(ompd_word_t api_version, const ompd_callbacks_t *callbacks);
ompd_rc_t ompd_get_api_version(ompd_word_t *version);
ompd_rc_t ompd_get_version_string(const char **text);
ompd_rc_t ompd_finalize(void);

/* Address spaces. From here on, the tool frees each text and array that it is given. */
ompd_rc_t ompd_process_initialize(ompd_address_space_context_t *process, ompd_address_space_handle_t **space);
ompd_rc_t ompd_device_initialize(ompd_address_space_handle_t *space, ompd_address_space_context_t *device,
                                 ompd_device_t kind, ompd_size_t id_size, void *id,
                                 ompd_address_space_handle_t **device_space);
ompd_rc_t ompd_rel_address_space_handle(ompd_address_space_handle_t *space);
ompd_rc_t ompd_get_device_thread_id_kinds(ompd_address_space_handle_t *space, ompd_thread_id_t **kinds,
                                          ompd_size_t **sizes, int *count);
ompd_rc_t ompd_get_omp_version(ompd_address_space_handle_t *space, ompd_word_t *version);
ompd_rc_t ompd_get_omp_version_string(ompd_address_space_handle_t *space, const char **text);

/* Threads. */
ompd_rc_t ompd_get_thread_handle(ompd_address_space_handle_t *space, ompd_thread_id_t kind, ompd_size_t id_size,
                                 const void *id, ompd_thread_handle_t **thread);
ompd_rc_t ompd_get_thread_in_parallel(ompd_parallel_handle_t *region, int number, ompd_thread_handle_t **thread);
ompd_rc_t ompd_rel_thread_handle(ompd_thread_handle_t *thread);
ompd_rc_t ompd_thread_handle_compare(ompd_thread_handle_t *first, ompd_thread_handle_t *second, int *order);
ompd_rc_t ompd_get_thread_id(ompd_thread_handle_t *thread, ompd_thread_id_t kind, ompd_size_t id_size, void *id);
ompd_rc_t ompd_get_device_from_thread(ompd_thread_handle_t *thread, ompd_address_space_handle_t **space);
ompd_rc_t ompd_enumerate_states(ompd_address_space_handle_t *space, ompd_word_t current, ompd_word_t *next,
                                const char **next_name, ompd_word_t *more);
ompd_rc_t ompd_get_state(ompd_thread_handle_t *thread, ompd_word_t *state, ompd_wait_id_t *wait_id);

/* Parallel regions. */
ompd_rc_t ompd_get_curr_parallel_handle(ompd_thread_handle_t *thread, ompd_parallel_handle_t **region);
ompd_rc_t ompd_get_enclosing_parallel_handle(ompd_parallel_handle_t *region, ompd_parallel_handle_t **enclosing);
ompd_rc_t ompd_get_task_parallel_handle(ompd_task_handle_t *task, ompd_parallel_handle_t **region);
ompd_rc_t ompd_rel_parallel_handle(ompd_parallel_handle_t *region);
ompd_rc_t ompd_parallel_handle_compare(ompd_parallel_handle_t *first, ompd_parallel_handle_t *second, int *order);

/* Tasks. */
ompd_rc_t ompd_get_curr_task_handle(ompd_thread_handle_t *thread, ompd_task_handle_t **task);
ompd_rc_t ompd_get_generating_task_handle(ompd_task_handle_t *task, ompd_task_handle_t **generating);
ompd_rc_t ompd_get_scheduling_task_handle(ompd_task_handle_t *task, ompd_task_handle_t **scheduling);
ompd_rc_t ompd_get_task_in_parallel(ompd_parallel_handle_t *region, int number, ompd_task_handle_t **task);
ompd_rc_t ompd_rel_task_handle(ompd_task_handle_t *task);
ompd_rc_t ompd_task_handle_compare(ompd_task_handle_t *first, ompd_task_handle_t *second, int *order);
ompd_rc_t ompd_get_task_function(ompd_task_handle_t *task, ompd_address_t *entry_point);
ompd_rc_t ompd_get_task_frame(ompd_task_handle_t *task, ompd_frame_info_t *exit_frame, ompd_frame_info_t *enter_frame);

/* Control variables. Only ompd_rel_display_control_vars frees the list for display. */
ompd_rc_t ompd_get_display_control_vars(ompd_address_space_handle_t *space, const char *const **variables);
ompd_rc_t ompd_rel_display_control_vars(const char *const **variables);
ompd_rc_t ompd_enumerate_icvs(ompd_address_space_handle_t *space, ompd_icv_id_t current, ompd_icv_id_t *next,
                              const char **next_name, ompd_scope_t *next_scope, int *more);
ompd_rc_t ompd_get_icv_from_scope(void *handle, ompd_scope_t scope, ompd_icv_id_t id, ompd_word_t *value);
ompd_rc_t ompd_get_icv_string_from_scope(void *handle, ompd_scope_t scope, ompd_icv_id_t id, const char **text);
ompd_rc_t ompd_get_tool_data(void *handle, ompd_scope_t scope, ompd_word_t *value, ompd_address_t *pointer);

#endif /* RANKSCOPE_OMPD_ONLY_EXTENSION */

/* Gives a number that changes whenever the process has run, or has been altered. It is asked at every call. */
typedef uint64_t (*rankscope_ompd_stop_number_fn_t)(ompd_address_space_context_t *process);

/* Gives the modules, threads and registers of the process as JSON: a PROCESS of the protocol in rankscope's
   docs/embedding.md. The text stays the tool's, and must last until the tool's call returns. NULL is a failure. */
typedef const char *(*rankscope_ompd_describe_fn_t)(ompd_address_space_context_t *process);

/* Offers both for the address spaces that are initialized from now on. Two null pointers withdraw the offer. */
ompd_rc_t rankscope_ompd_offer(rankscope_ompd_stop_number_fn_t stop_number, rankscope_ompd_describe_fn_t describe);

#ifdef __cplusplus
}
#endif

#endif
