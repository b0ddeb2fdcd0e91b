/* The entry points that only keep the debugger's callbacks, and the calls back into it. */
#include "host.h"

static const mqs_basic_callbacks *basic;

void mqs_setup_basic_callbacks(const mqs_basic_callbacks *callbacks) { basic = callbacks; }

int mqs_version_compatibility(void) { return MQS_INTERFACE_COMPATIBILITY; }

int mqs_dll_taddr_width(void) { return sizeof(mqs_taddr_t); }

char *mqs_version_string(void) { return "rankscope's message queue support for Open MPI and MPICH"; }

int mqs_setup_image(mqs_image *image, const mqs_image_callbacks *callbacks) {
  mqs_image_info *info = basic->mqs_malloc_fp(sizeof *info);
  if (!info) {
    return mqs_no_information;
  }
  info->callbacks = callbacks;
  basic->mqs_put_image_info_fp(image, info);
  return mqs_ok;
}

/* Only a process can tell whether there are queues, since MPI is usually a shared library. */
int mqs_image_has_queues(mqs_image *image, char **message) {
  (void)image;
  *message = NULL;
  return mqs_ok;
}

void mqs_destroy_image_info(mqs_image_info *info) { basic->mqs_free_fp(info); }

int mqs_setup_process(mqs_process *process, const mqs_process_callbacks *callbacks) {
  mqs_process_info *info = basic->mqs_malloc_fp(sizeof *info);
  if (!info) {
    return mqs_no_information;
  }
  *info = (mqs_process_info){.process = process, .callbacks = callbacks, .go_handle = 0};
  basic->mqs_put_process_info_fp(process, info);
  return mqs_ok;
}

/* The rest is for the Go side, and must not meet a name of the debugger's. */
#pragma GCC visibility push(hidden)

mqs_process_info *host_process_info(mqs_process *process) { return basic->mqs_get_process_info_fp(process); }

void host_free(void *block) { basic->mqs_free_fp(block); }

void host_print(const char *text) { basic->mqs_dprints_fp(text); }

static mqs_image *image_of(mqs_process_info *info) { return info->callbacks->mqs_get_image_fp(info->process); }

static const mqs_image_callbacks *callbacks_of(mqs_image *image) {
  return basic->mqs_get_image_info_fp(image)->callbacks;
}

int host_pointer_size(mqs_process_info *info) {
  const mqs_image_callbacks *callbacks = callbacks_of(image_of(info));
  mqs_target_type_sizes sizes = {0};
  callbacks->mqs_get_type_sizes_fp(info->process, &sizes);
  return sizes.pointer_size;
}

bool host_find_symbol(mqs_process_info *info, char *name, mqs_taddr_t *address) {
  mqs_image *image = image_of(info);
  const mqs_image_callbacks *callbacks = callbacks_of(image);
  if (callbacks->mqs_find_symbol_fp(image, name, address) == mqs_ok) {
    return true;
  }
  /* A debugger may keep variables and functions apart. */
  return callbacks->mqs_find_function_fp(image, name, mqs_lang_c, address) == mqs_ok;
}

bool host_fetch(mqs_process_info *info, mqs_taddr_t address, int size, void *buffer) {
  return info->callbacks->mqs_fetch_data_fp(info->process, address, size, buffer) == mqs_ok;
}
