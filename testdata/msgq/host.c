/* host LIBRARY MEMORY NAMES: a debugger that prints the queues of a stopped process through the message-queue
   interface, as Open MPI's own header declares it. MEMORY is a file like /proc/PID/mem.
   NAMES has lines of "symbol NAME ADDRESS", "size TYPE BYTES"
   and "offset TYPE.MEMBER BYTES". It makes its calls in the order of padb's minfo, and says how many bytes it was
   asked for. It looks once more for each line of its input. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ompi/debuggers/msgq_interface.h"

static void *library;
static int memory;
static long fetched;
static mqs_image_info *image_info;
static mqs_process_info *process_info;
static int image_object, process_object;

#define IMAGE ((mqs_image *)&image_object)
#define PROCESS ((mqs_process *)&process_object)
#define CALL(name, ...) ((__typeof__(name) *)entry(#name))(__VA_ARGS__)

static void *entry(const char *name) {
  void *function = dlsym(library, name);
  if (!function) printf("the library lacks %s\n", name), exit(1);
  return function;
}

static void *names;
static int by_key(const void *a, const void *b) { return strcmp(((const ENTRY *)a)->key, ((const ENTRY *)b)->key); }

static int look_up(const char *kind, const char *name, const char *member, unsigned long *value) {
  char key[1024];
  snprintf(key, sizeof key, "%s %s%s%s", kind, name, member ? "." : "", member ? member : "");
  ENTRY **found = tfind(&(ENTRY){key, NULL}, &names, by_key);
  if (found && value) *value = (unsigned long)(*found)->data;
  return found ? mqs_ok : mqs_no_information;
}

static void load_names(const char *path) {
  char kind[16], *name, *key;
  unsigned long value;
  FILE *file = fopen(path, "r");
  while (fscanf(file, "%15s %ms %lu", kind, &name, &value) == 3 && asprintf(&key, "%s %s", kind, name) > 0) {
    ENTRY *name = malloc(sizeof *name);
    *name = (ENTRY){key, (void *)value};
    tsearch(name, &names, by_key);
  }
}

static void print(const char *text) { printf("note %s\n", text); }
static char *error_string(int code) { return "the host has failed"; }
static void put_image(mqs_image *image, mqs_image_info *info) { image_info = info; }
static mqs_image_info *get_image(mqs_image *image) { return image_info; }
static void put_process(mqs_process *process, mqs_process_info *info) { process_info = info; }
static mqs_process_info *get_process(mqs_process *process) { return process_info; }
static void type_sizes(mqs_process *process, mqs_target_type_sizes *sizes) { *sizes = (mqs_target_type_sizes){2, 4, 8, 8, 8, 1, 8}; }
static int find_symbol(mqs_image *image, char *name, mqs_taddr_t *address) { return look_up("symbol", name, NULL, address); }
static int find_function(mqs_image *image, char *name, mqs_lang_code language, mqs_taddr_t *address) { return look_up("function", name, NULL, address); }
static mqs_type *find_type(mqs_image *image, char *name, mqs_lang_code language) { return look_up("size", name, NULL, NULL) ? NULL : (mqs_type *)strdup(name); }
static int global_rank(mqs_process *process) { return atoi(getenv("RANK")); }
static mqs_image *image_of(mqs_process *process) { return IMAGE; }
static void to_host(mqs_process *process, const void *in, void *out, int size) { memcpy(out, in, size); }

static int field_offset(mqs_type *type, char *member) {
  unsigned long offset = -1;
  look_up("offset", (char *)type, member, &offset);
  return offset;
}

static int size_of(mqs_type *type) {
  unsigned long size = 0;
  look_up("size", (char *)type, NULL, &size);
  return size;
}

static int fetch(mqs_process *process, mqs_taddr_t address, int size, void *buffer) {
  /* A real debugger can use ptrace only from its own thread. */
  if (gettid() != getpid()) abort();
  fetched += size;
  return pread(memory, buffer, size, address) == size ? mqs_ok : mqs_no_information;
}

static int succeeds(const char *what, int code) {
  if (code != mqs_ok && code != mqs_end_of_list) printf("%s %s: %s\n", code == mqs_no_information ? "no-information" : "error", what, CALL(mqs_dll_error_string, code));
  return code == mqs_ok;
}

static void print_queue(int class) {
  const char *name = (const char *[]){"sends", "receives", "unexpected"}[class], *statuses[] = {"pending", "matched", "complete"};
  if (!succeeds(name, CALL(mqs_setup_operation_iterator, PROCESS, class))) return;
  for (mqs_pending_operation op = {0}; succeeds(name, CALL(mqs_next_operation, PROCESS, &op)); op = (mqs_pending_operation){0}) {
    printf("%s %s %ld %ld ", name, statuses[op.status], op.desired_local_rank, op.desired_global_rank);
    printf(op.tag_wild ? "any" : "%ld", op.desired_tag);
    printf(" %ld %#lx %ld %ld %ld %ld", op.desired_length, op.buffer, op.actual_local_rank, op.actual_global_rank, op.actual_tag, op.actual_length);
    for (int i = 0; i < 5 && op.extra_text[i][0]; i++) printf("|%.64s", op.extra_text[i]);
    puts("");
  }
}

static void print_communicators(void) {
  if (!succeeds("update", CALL(mqs_update_communicator_list, PROCESS))) return;
  for (int code = CALL(mqs_setup_communicator_iterator, PROCESS); succeeds("communicators", code); code = CALL(mqs_next_communicator, PROCESS)) {
    mqs_communicator comm = {0};
    if (!succeeds("communicator", CALL(mqs_get_communicator, PROCESS, &comm))) return;
    int *members = calloc(comm.size + 1, sizeof *members);
    printf("communicator %lu %ld", comm.unique_id, comm.local_rank);
    if (comm.size > 0 && CALL(mqs_get_comm_group, PROCESS, members) == mqs_ok)
      for (int i = 0; i < comm.size; i++) printf("%c%d", i ? ',' : ' ', members[i]);
    printf("|%.64s\n", comm.name);
    for (int class = mqs_pending_sends; class <= mqs_unexpected_messages; class++) print_queue(class);
  }
}

/* This call is not in the standard. */
static int set_up_process(const mqs_process_callbacks *callbacks) {
  int code = CALL(mqs_setup_process, PROCESS, callbacks), (*rank_of)(mqs_process *) = dlsym(library, "mqs_get_global_rank");
  if (code == mqs_ok && rank_of) printf("rank %d\n", rank_of(PROCESS));
  return code;
}

int main(int argc, char **argv) {
  static const mqs_basic_callbacks basic = {malloc, free, print, error_string, put_image, get_image, put_process, get_process};
  static const mqs_image_callbacks image = {type_sizes, find_function, find_symbol, find_type, field_offset, size_of};
  static const mqs_process_callbacks process = {global_rank, image_of, fetch, to_host};
  char *message = NULL, line[16];
  if (argc != 4 || !(library = dlopen(argv[1], RTLD_NOW))) return printf("%s\n", dlerror()), 1;
  memory = open(argv[2], O_RDONLY);
  load_names(argv[3]);
  if (CALL(mqs_version_compatibility) != MQS_INTERFACE_COMPATIBILITY || CALL(mqs_dll_taddr_width) != sizeof(mqs_taddr_t) || !*CALL(mqs_version_string)) return 1;
  CALL(mqs_setup_basic_callbacks, &basic);
  if (!succeeds("image", CALL(mqs_setup_image, IMAGE, &image)) || !succeeds("image", CALL(mqs_image_has_queues, IMAGE, &message)) ||
      !succeeds("process", set_up_process(&process)) || !succeeds("process", CALL(mqs_process_has_queues, PROCESS, &message))) {
    printf("message ");
    printf(message ? message : "", "the program");
    return puts(""), 0;
  }
  do {
    print_communicators();
    printf("fetched %ld\n", fetched);
    puts("done"), fflush(stdout);
  } while (fgets(line, sizeof line, stdin));
  CALL(mqs_destroy_process_info, process_info);
  CALL(mqs_destroy_image_info, image_info);
  return dlclose(library);
}
