/* What every module of a generated program shares. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

enum { GATES = 10, ANYONE = -1, LARGE = 1 << 16, MOST_RANKS = 4 };

/* A gate is in memory that the job shares with the keeper. Opening it ends every form of hold. */
struct gate {
  atomic_int taken, open, passed;
  int rank, thread;
  sem_t semaphore;
  pthread_mutex_t mutex;
  pthread_cond_t condition;
  char fifo[512];
};

extern struct gate *gates;
extern int world_rank;

/* Reports whether the caller is the one to be held at a gate, and if so tells the test. Safe in a signal handler. */
int take_gate(int number, int rank);
/* Ends MPI, unless that has been done. */
void finish(void);

static inline void require(int condition, const char *what) {
  if (condition) return;
  fprintf(stderr, "failed: %s\n", what);
  abort();
}

static inline struct gate *map_gates(const char *path) {
  size_t size = GATES * sizeof(struct gate);
  int file = open(path, O_RDWR | O_CREAT, 0600);
  require(file >= 0 && ftruncate(file, size) == 0, path);
  struct gate *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  require(mapped != MAP_FAILED, path);
  close(file);
  return mapped;
}

/* Stands in a slot that is empty. */
static inline int nothing(void) { return 0; }

static inline int first_time(atomic_int *seen) { return !atomic_exchange(seen, 1); }

/* Makes an order likely. No fragment needs it to end. */
static inline void let_others_go_first(void) { usleep(10000); }

static inline void await(atomic_int *flag) {
  while (!*flag) usleep(500);
}

/* For a task's start: OpenMP does not promise that another thread takes it. */
static inline void await_briefly(atomic_int *flag) {
  for (int tries = 0; tries < 100 && !*flag; tries++) usleep(500);
}

static inline pthread_t spawn(void *(*routine)(void *)) {
  pthread_t thread;
  require(pthread_create(&thread, NULL, routine, NULL) == 0, "pthread_create");
  return thread;
}

/* A routine that returns int can end in a tail call of a slot, or of MPI. */
static inline thrd_t spawn_c11(thrd_start_t routine) {
  thrd_t thread;
  require(thrd_create(&thread, routine, NULL) == thrd_success, "thrd_create");
  return thread;
}

/* Gives a fragment a signal that none of its neighbours has. */
static inline int catch_signal(int fragment, void (*handler)(int)) {
  int number = SIGRTMIN + fragment % 28;
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
  sigaction(number, &action, NULL);
  return number;
}

#ifdef WITH_MPI
#include <mpi.h>

/* The world, the rank alone, and then one for each fragment. */
extern MPI_Comm comms[];

/* Has room for any message. It is never freed, so no fragment has to know when MPI is done with it. */
static inline int *buffer(void) { return calloc(MOST_RANKS * LARGE, sizeof(int)); }

/* These are macros, so that the call is made from the fragment's own frame. */
#define SEND(count, to, tag, comm) MPI_Send(buffer(), count, MPI_INT, to, tag, comm)
#define SSEND(count, to, tag, comm) MPI_Ssend(buffer(), count, MPI_INT, to, tag, comm)
#define RECV(count, from, tag, comm) MPI_Recv(buffer(), count, MPI_INT, from, tag, comm, MPI_STATUS_IGNORE)
#define PROBE_RECV(count, from, tag, comm) \
  (MPI_Probe(from, tag, comm, MPI_STATUS_IGNORE), RECV(count, from, tag, comm))
#define MPROBE_RECV(count, from, tag, comm)                     \
  ({                                                            \
    MPI_Message message;                                        \
    MPI_Mprobe(from, tag, comm, &message, MPI_STATUS_IGNORE);   \
    MPI_Mrecv(buffer(), count, MPI_INT, &message, MPI_STATUS_IGNORE); \
  })
#define IRECV_WAIT(count, from, tag, comm)                          \
  ({                                                                \
    MPI_Request pending;                                            \
    MPI_Irecv(buffer(), count, MPI_INT, from, tag, comm, &pending); \
    MPI_Wait(&pending, MPI_STATUS_IGNORE);                          \
  })
#endif
