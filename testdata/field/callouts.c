/* Legal. Code of a shared library is slow inside an MPI call of rank 0, and rank 1 waits for rank 0.
   The argument names the case. Most callbacks end in their slow call, and so leave no frame. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include "ready.h"

void sleeping_sum(void *in, void *inout, int *count, MPI_Datatype *type);
void spinning_sum(void *in, void *inout, int *count, MPI_Datatype *type);
void locking_sum(void *in, void *inout, int *count, MPI_Datatype *type);
void slow_handler(MPI_Comm *comm, int *error, ...);
void slow_signal_handler(int number);
int slow_copy(MPI_Comm comm, int key, void *state, void *in, void *out, int *flag);
int slow_delete(MPI_Comm comm, int key, void *value, void *state);
int receiving_delete(MPI_Comm comm, int key, void *value, void *state);
int any_delete(MPI_Comm comm, int key, void *value, void *state);
int sending_delete(MPI_Comm comm, int key, void *value, void *state);
void library_start(int rank);

#ifdef LIBRARY
static int is_slow;
static int word;
static volatile int released;
static pthread_spinlock_t lock;

void library_start(int rank) {
  is_slow = rank == 0;
  pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
  pthread_spin_lock(&lock); /* stands for a thread that holds it for long */
}

void sleeping_sum(void *in, void *inout, int *count, MPI_Datatype *type) {
  if (is_slow) long_work();
}

void spinning_sum(void *in, void *inout, int *count, MPI_Datatype *type) {
  while (is_slow && !released) continue;
}

void locking_sum(void *in, void *inout, int *count, MPI_Datatype *type) {
  if (is_slow) pthread_spin_lock(&lock);
}

void slow_handler(MPI_Comm *comm, int *error, ...) { long_work(); }

void slow_signal_handler(int number) { long_work(); }

int slow_copy(MPI_Comm comm, int key, void *state, void *in, void *out, int *flag) {
  *flag = 0;
  return sleep(3600);
}

int slow_delete(MPI_Comm comm, int key, void *value, void *state) { return sleep(3600); }

/* A call with at most six arguments can be a tail call. */
int receiving_delete(MPI_Comm comm, int key, void *value, void *state) {
  static MPI_Request request;
  MPI_Irecv(&word, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, &request);
  return MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* In Debian's MPICH, MPI_Waitany is itself only a jump. */
int any_delete(MPI_Comm comm, int key, void *value, void *state) {
  static MPI_Request request;
  static int index;
  MPI_Irecv(&word, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, &request);
  return MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
}

int sending_delete(MPI_Comm comm, int key, void *value, void *state) {
  return MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
}
#else
static int rank;
static int word;

static void receive_from(int peer) { MPI_Recv(&word, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

static void send_to(int peer) { MPI_Send(&word, 1, MPI_INT, peer, 0, MPI_COMM_WORLD); }

static void attach(MPI_Comm comm, MPI_Comm_copy_attr_function *copy, MPI_Comm_delete_attr_function *delete) {
  int key;
  MPI_Comm_create_keyval(copy, delete, &key, NULL);
  MPI_Comm_set_attr(comm, key, NULL);
}

/* Progress runs the operator while rank 0 is in MPI_Recv. Rank 1 joins only once rank 0 has started. */
static void reduce_in_background(MPI_User_function *function) {
  int one = 1, sum;
  MPI_Op op;
  MPI_Request reduction;
  MPI_Op_create(function, 1, &op);
  if (rank == 1) receive_from(0);
  MPI_Iallreduce(&one, &sum, 1, MPI_INT, op, MPI_COMM_WORLD, &reduction);
  if (rank == 0) {
    send_to(1);
    receive_from(1);
  }
  MPI_Wait(&reduction, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Ssend(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

static void call_error_handler(void) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(slow_handler, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  if (rank == 0) MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER);
}

static void copy_attribute(void) {
  MPI_Comm copy;
  if (rank != 0) return;
  attach(MPI_COMM_SELF, slow_copy, MPI_COMM_NULL_DELETE_FN);
  MPI_Comm_dup(MPI_COMM_SELF, &copy);
}

/* A signal breaks into a call of rank 0. */
static void interrupt_call(void) {
  if (rank == 1) {
    receive_from(0);
    kill(word, SIGUSR1);
    MPI_Ssend(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return;
  }
  signal(SIGUSR1, slow_signal_handler);
  word = getpid();
  MPI_Sendrecv_replace(&word, 1, MPI_INT, 1, 0, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Rank 0 enters MPI_Finalize. Hooks run in reverse order, so its last deed is the send that rank 1 awaits. */
static void finalize_with_hooks(MPI_Comm_delete_attr_function *first) {
  if (rank == 0) {
    attach(MPI_COMM_SELF, MPI_COMM_NULL_COPY_FN, sending_delete);
    attach(MPI_COMM_SELF, MPI_COMM_NULL_COPY_FN, first);
  }
  if (rank == 1) receive_from(0);
  if (rank == 2) {
    long_work();
    send_to(0);
  }
}

int main(int argc, char **argv) {
  const char *mode = argv[1];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  library_start(rank);
  ready(rank);
  if (!strcmp(mode, "sleeping_operator")) reduce_in_background(sleeping_sum);
  if (!strcmp(mode, "spinning_operator")) reduce_in_background(spinning_sum);
  if (!strcmp(mode, "locking_operator")) reduce_in_background(locking_sum);
  if (!strcmp(mode, "error_handler")) call_error_handler();
  if (!strcmp(mode, "copy")) copy_attribute();
  if (!strcmp(mode, "signal")) interrupt_call();
  if (!strcmp(mode, "slow_hook")) finalize_with_hooks(slow_delete);
  if (!strcmp(mode, "receiving_hook")) finalize_with_hooks(receiving_delete);
  if (!strcmp(mode, "any_hook")) finalize_with_hooks(any_delete);
  if (!strstr(mode, "hook")) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
#endif
