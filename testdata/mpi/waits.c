/* waits MODE [twin]: one way for ranks to wait for each other. In the twin, the
   rank that they wait for is only slow. */
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "../hangs/ready.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
enum { LARGE = 1 << 18 };

static int rank, size, twin, value, large[LARGE], other[LARGE];

/* Waits for a message that nobody sends; in the twin, for nothing. */
static void stray(int from) {
  if (twin) long_work();
  MPI_Recv(&value, 1, MPI_INT, from, 99, WORLD, IGNORE);
}

/* Rank 1 strays, and the others go on. */
static void all_but_one(void) {
  ready(rank);
  if (rank == 1) stray(0);
}

static void odd_call(void) {
  ready(rank);
  if (rank == 5 && twin) long_work();
  if (rank == 5) MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD);
}

static void ssend(void) {
  all_but_one();
  if (rank == 0) MPI_Ssend(&value, 1, MPI_INT, 1, 1, WORLD);
}

static void sendrecv(void) {
  all_but_one();
  if (rank == 0) MPI_Sendrecv(large, LARGE, MPI_INT, 1, 1, other, LARGE, MPI_INT, 1, 2, WORLD, IGNORE);
}

static void sendrecv_replace(void) {
  all_but_one();
  if (rank == 0) MPI_Sendrecv_replace(&value, 1, MPI_INT, 1, 1, 1, 2, WORLD, IGNORE);
}

static void mprobe(void) {
  MPI_Message message;
  all_but_one();
  if (rank == 0) MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, IGNORE);
}

/* Rank 1 takes the message out of its queue, and never receives it. */
static void probed(void) {
  MPI_Message message;
  ready(rank);
  if (rank == 0) MPI_Send(large, LARGE, MPI_INT, 1, 1, WORLD);
  if (rank == 1) MPI_Mprobe(0, 1, WORLD, &message, IGNORE);
  if (rank == 1 && twin) long_work();
}

/* Each receive has the wrong tag. In the twin, rank 1 is late. */
static void posted_tag(void) {
  MPI_Request request;
  ready(rank);
  if (rank == 1 && twin) long_work();
  MPI_Irecv(other, LARGE, MPI_INT, 1 - rank, rank, WORLD, &request);
  MPI_Send(large, LARGE, MPI_INT, 1 - rank, rank, WORLD);
  MPI_Wait(&request, IGNORE);
}

/* The receives listen for something else, so no tag is wrong. */
static void listener(void) {
  MPI_Request request;
  ready(rank);
  MPI_Irecv(&value, 1, MPI_INT, 1 - rank, 99, WORLD, &request);
  MPI_Send(large, LARGE, MPI_INT, 1 - rank, 1, WORLD);
}

static void to_self(void) {
  ready(rank);
  if (rank == 1 && twin) long_work();
  if (rank == 1) MPI_Ssend(&value, 1, MPI_INT, 0, 1, MPI_COMM_SELF);
}

static void clock_loop(void) {
  ready(rank);
  while (rank == 1 && MPI_Wtime() >= 0) {}
  MPI_Barrier(WORLD);
}

/* Rank 2 waits for rank 0 in either case, so only rank 1 can end the wait. */
static void wait_two(char how) {
  MPI_Request requests[2];
  int index, indices[2];
  all_but_one();
  if (rank == 2) MPI_Recv(&value, 1, MPI_INT, 0, 1, WORLD, IGNORE);
  for (int i = 0; i < 2; i++) MPI_Irecv(&large[i], 1, MPI_INT, i + 1, 1, WORLD, &requests[i]);
  if (how == 'a') MPI_Waitany(2, requests, &index, IGNORE);
  if (how == 's') MPI_Waitsome(2, requests, &index, indices, MPI_STATUSES_IGNORE);
  if (how == 'l') MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void waitany(void) { wait_two('a'); }
static void waitsome(void) { wait_two('s'); }
static void waitall(void) { wait_two('l'); }

static void wait_wildcard(void) {
  MPI_Request request;
  all_but_one();
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &request);
  MPI_Wait(&request, IGNORE);
}

static void persistent(void) {
  MPI_Request request;
  all_but_one();
  MPI_Recv_init(&value, 1, MPI_INT, 1, 1, WORLD, &request);
  MPI_Start(&request);
  MPI_Wait(&request, IGNORE);
}

/* Rank 0 waits on a copy of a handle that it has freed. The message comes, and that does not help. */
static void freed(void) {
  MPI_Request request, copy;
  if (rank == 0) {
    MPI_Irecv(&value, 1, MPI_INT, 1, 1, WORLD, &request);
    copy = request;
    if (!twin) MPI_Request_free(&request);
  }
  MPI_Barrier(WORLD);
  ready(rank);
  if (rank == 0) MPI_Wait(&copy, IGNORE);
  if (rank == 1 && twin) long_work();
  if (rank == 1) MPI_Send(&value, 1, MPI_INT, 0, 1, WORLD);
}

static void detach(void) {
  int bytes = sizeof large + 4096;
  void *buffer = malloc(bytes);
  all_but_one();
  MPI_Buffer_attach(buffer, bytes);
  MPI_Bsend(large, LARGE, MPI_INT, 1, 1, WORLD);
  MPI_Buffer_detach(&buffer, &bytes);
}

/* A loop that sleeps between its tests. */
static void iprobe(void) {
  ready(rank);
  if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, 1, WORLD, IGNORE);
  for (int found = 0; !found; usleep(200)) MPI_Iprobe(1, 1, WORLD, &found, IGNORE);
}

static int query(void *state, MPI_Status *status) { return state == status; }
static int release(void *state) { return state != NULL; }
static int cancel(void *state, int complete) { return state && complete; }

static void generalized(void) {
  MPI_Request request;
  all_but_one();
  MPI_Grequest_start(query, release, cancel, NULL, &request);
  MPI_Wait(&request, IGNORE);
}

#define SKIPPED(name, call) \
  static void name(void) {  \
    MPI_Comm made;          \
    (void)made;             \
    all_but_one();          \
    call;                   \
  }

SKIPPED(barrier, MPI_Barrier(WORLD))
SKIPPED(bcast, MPI_Bcast(&value, 1, MPI_INT, 1, WORLD))
SKIPPED(gather, MPI_Gather(&value, 1, MPI_INT, large, 1, MPI_INT, 0, WORLD))
SKIPPED(scatter, MPI_Scatter(large, 1, MPI_INT, &value, 1, MPI_INT, 1, WORLD))
SKIPPED(alltoall, MPI_Alltoall(large, 1, MPI_INT, other, 1, MPI_INT, WORLD))
SKIPPED(scan, MPI_Scan(large, other, 1, MPI_INT, MPI_SUM, WORLD))
SKIPPED(comm_dup, MPI_Comm_dup(WORLD, &made))
SKIPPED(comm_split, MPI_Comm_split(WORLD, rank % 2, 0, &made))

static void iallreduce(void) {
  MPI_Request request;
  all_but_one();
  MPI_Iallreduce(large, other, 1, MPI_INT, MPI_SUM, WORLD, &request);
  MPI_Wait(&request, IGNORE);
}

static int barrier_on_delete(MPI_Comm comm, int key, void *attribute, void *state) {
  (void)key, (void)attribute, (void)state;
  return MPI_Barrier(comm);
}

/* A library's attribute makes the freeing of a communicator wait. */
static void comm_free(void) {
  MPI_Comm copy;
  int key;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, barrier_on_delete, &key, NULL);
  MPI_Comm_set_attr(copy, key, NULL);
  all_but_one();
  MPI_Comm_free(&copy);
}

static void inter_barrier(void) {
  MPI_Comm half, inter;
  MPI_Comm_split(WORLD, rank / 2, 0, &half);
  MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 2 : 0, 5, &inter);
  all_but_one();
  MPI_Barrier(inter);
}

static void other_communicator(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  ready(rank);
  if (rank == 1 && twin) long_work();
  MPI_Allreduce(large, other, 1, MPI_INT, MPI_SUM, rank == 1 ? copy : WORLD);
}

static void roots(void) {
  ready(rank);
  if (rank == 1 && twin) long_work();
  int root = rank == 1 ? 1 : 0;
  MPI_Bcast(large, LARGE, MPI_INT, root, WORLD);
  MPI_Barrier(WORLD);
}

static void reduce_roots(void) {
  ready(rank);
  if (rank == 1 && twin) long_work();
  MPI_Reduce(large, other, 1, MPI_INT, MPI_SUM, rank, WORLD);
}

static void one_root(void) {
  static int all[4 * LARGE];
  ready(rank);
  if (rank == 1 && twin) long_work();
  MPI_Gather(large, LARGE, MPI_INT, all, LARGE, MPI_INT, rank == 1, WORLD);
}

static MPI_File open_file(void) {
  MPI_File file;
  MPI_File_open(WORLD, "waits.out", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  return file;
}

static void file_open(void) {
  all_but_one();
  open_file();
}

static void file_write(void) {
  MPI_File file = open_file();
  MPI_Datatype every_other;
  MPI_Type_vector(1000, 1, size, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  MPI_File_set_view(file, rank * sizeof(int), MPI_INT, every_other, "native", MPI_INFO_NULL);
  all_but_one();
  MPI_File_write_all(file, large, 1000, MPI_INT, IGNORE);
}

static void file_close(void) {
  MPI_File file = open_file();
  all_but_one();
  MPI_File_close(&file);
}

/* WINDOW=shared picks another component of the library. */
static MPI_Win window(void) {
  MPI_Win win;
  void *base;
  if (getenv("WINDOW"))
    MPI_Win_allocate_shared(64, 1, MPI_INFO_NULL, WORLD, &base, &win);
  else
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, WORLD, &base, &win);
  return win;
}

static MPI_Group group_of(int member) {
  MPI_Group world, group;
  MPI_Comm_group(WORLD, &world);
  MPI_Group_incl(world, 1, &member, &group);
  return group;
}

static void win_create(void) {
  all_but_one();
  window();
}

static void win_fence(void) {
  MPI_Win win = window();
  all_but_one();
  MPI_Win_fence(0, win);
}

static void win_free(void) {
  MPI_Win win = window();
  all_but_one();
  MPI_Win_free(&win);
}

static void win_start(void) {
  MPI_Win win = window();
  all_but_one();
  if (rank == 2) long_work();
  MPI_Win_start(group_of(1), 0, win);
  MPI_Put(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, win);
  MPI_Win_complete(win);
}

static void win_wait(void) {
  MPI_Win win = window();
  all_but_one();
  if (rank == 2) long_work();
  MPI_Win_post(group_of(1), 0, win);
  MPI_Win_wait(win);
}

/* Rank 1 holds the lock while it strays. Rank 2 is free, and cannot help. */
static void win_lock(void) {
  MPI_Win win = window();
  if (rank == 1) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    MPI_Win_flush(1, win);
  }
  MPI_Barrier(WORLD);
  all_but_one();
  if (rank == 2) long_work();
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
  MPI_Put(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, win);
  MPI_Win_unlock(1, win);
}

/* Rank 1 ends without MPI_Finalize, which the launcher has been told to allow. */
static void exited(void) {
  /* MPI_Init fails in a rank whose peer has gone, and a message would prove nothing of the sender's state. */
  char path[32];
  snprintf(path, sizeof path, "initialized.%d", rank);
  fclose(fopen(path, "w"));
  for (int peer = 0; peer < size; peer++)
    for (snprintf(path, sizeof path, "initialized.%d", peer); access(path, F_OK) != 0;) usleep(1000);
  ready(rank);
  if (rank == 1 && twin) long_work();
  if (rank == 1) _exit(0);
  MPI_Recv(&value, 1, MPI_INT, 1, 1, WORLD, IGNORE);
}

static void finalize(void) {
  ready(rank);
  if (rank == 1) stray(0);
}

/* Thread 0 receives, while the thread that would send waits for it at the end of the region. */
static void region_end(void) {
  ready(rank);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1)
    MPI_Recv(&value, 1, MPI_INT, 1 - rank, 1, WORLD, IGNORE);
  else if (twin && rank == 1)
    long_work();
  MPI_Send(&value, 1, MPI_INT, 1 - rank, 1, WORLD);
}

static void *receive(void *unused) {
  MPI_Recv(&value, 1, MPI_INT, 1 - rank, 1, WORLD, IGNORE);
  return unused;
}

static void join(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, receive, NULL);
  ready(rank);
  if (twin && rank == 1) long_work();
  pthread_join(thread, NULL);
  MPI_Send(&value, 1, MPI_INT, 1 - rank, 1, WORLD);
}

/* Healthy: many kinds of wait, over and over. */
static void busy(void) {
  MPI_Request requests[2];
  MPI_Comm copy;
  int right = (rank + 1) % size, left = (rank + size - 1) % size;
  ready(rank);
  for (int round = 0;; round++) {
    MPI_Sendrecv(large, round % 2 ? LARGE : 1, MPI_INT, right, 1, other, LARGE, MPI_INT, left, 1, WORLD, IGNORE);
    MPI_Allreduce(large, other, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Bcast(large, 100, MPI_INT, round % size, WORLD);
    MPI_Irecv(other, 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &requests[0]);
    MPI_Issend(large, 1, MPI_INT, left, 2, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Ibarrier(copy, &requests[0]);
    MPI_Wait(&requests[0], IGNORE);
    MPI_Comm_free(&copy);
  }
}

/* Healthy, and without any message: only windows show that it moves. */
static void busy_windows(void) {
  MPI_Win win = window();
  MPI_Group right = group_of((rank + 1) % size), left = group_of((rank + size - 1) % size);
  ready(rank);
  for (;;) {
    MPI_Win_post(left, 0, win);
    MPI_Win_start(right, 0, win);
    MPI_Win_complete(win);
    MPI_Win_wait(win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    MPI_Put(&value, 1, MPI_INT, 0, 4 * rank, 1, MPI_INT, win);
    MPI_Win_unlock(0, win);
  }
}

static void busy_ring(void) {
  ready(rank);
  if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 1, WORLD);
  for (;;) {
    MPI_Recv(&value, 1, MPI_INT, (rank + size - 1) % size, 1, WORLD, IGNORE);
    MPI_Send(&value, 1, MPI_INT, (rank + 1) % size, 1, WORLD);
  }
}

int main(int argc, char **argv) {
#define MODE(name) {#name, name}
  struct { const char *name; void (*run)(void); } modes[] = {
      MODE(ssend), MODE(sendrecv), MODE(sendrecv_replace), MODE(mprobe), MODE(waitany), MODE(waitsome), MODE(waitall), MODE(wait_wildcard),
      MODE(persistent), MODE(freed), MODE(detach), MODE(iprobe), MODE(generalized), MODE(barrier), MODE(bcast), MODE(gather), MODE(scatter),
      MODE(alltoall), MODE(scan), MODE(comm_dup), MODE(comm_split), MODE(iallreduce), MODE(comm_free), MODE(inter_barrier),
      MODE(other_communicator), MODE(roots), MODE(reduce_roots), MODE(one_root), MODE(file_open), MODE(file_write), MODE(file_close), MODE(win_create),
      MODE(win_fence), MODE(win_free), MODE(win_start), MODE(win_wait), MODE(win_lock), MODE(exited), MODE(finalize), MODE(region_end), MODE(join),
      MODE(probed), MODE(posted_tag), MODE(listener), MODE(to_self), MODE(clock_loop), MODE(odd_call), MODE(busy), MODE(busy_ring), MODE(busy_windows)};
  const char *mode = argc > 1 ? argv[1] : "", *place = getenv(getenv("PMI_RANK") ? "PMI_RANK" : "OMPI_COMM_WORLD_RANK");
  int threaded = strcmp(mode, "region_end") == 0 || strcmp(mode, "join") == 0 || getenv("THREADS"), provided;
  twin = argc > 2;
  if (strcmp(mode, "init") == 0) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    ready(atoi(place));
    if (atoi(place) == 1 && twin) long_work();
    while (atoi(place) == 1) pthread_mutex_lock(&mutex);
  }
  MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
    if (strcmp(mode, modes[i].name) == 0) modes[i].run();
  MPI_Finalize();
  return 0;
}
