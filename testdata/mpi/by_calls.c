/* Programs that mislead a verdict from calls and their arguments alone. The first argument names one. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "../hangs/ready.h"

static int rank, size, left, right, token;
static long rounds;

static void receive_token(void) { MPI_Recv(&token, 1, MPI_INT, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }
static void send_token(void) { MPI_Send(&token, 1, MPI_INT, right, 1, MPI_COMM_WORLD); }

/* Healthy: no variable changes as the token goes round. */
static void uncounted_ring(void) {
  if (rank == 0) send_token();
  for (;;) {
    receive_token();
    send_token();
  }
}

/* Healthy: the only counter is static. */
static void static_counter(void) {
  if (rank == 0) send_token();
  for (; rounds >= 0; rounds++) {
    receive_token();
    send_token();
  }
}

/* Healthy: the only counter is on the heap. */
static void heap_counter(void) {
  volatile long *count = calloc(1, sizeof *count);
  if (rank == 0) send_token();
  for (; *count >= 0; ++*count) {
    receive_token();
    send_token();
  }
}

/* Healthy: each wait lasts for seconds, while the library packs single bytes. */
static void long_transfer(void) {
  enum { BYTES = 1 << 28 };
  MPI_Datatype strided;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  char *out = calloc(1, BYTES), *in = calloc(1, BYTES);
  memset(out, 1, BYTES);
  MPI_Type_vector(BYTES / 2, 1, 2, MPI_CHAR, &strided);
  MPI_Type_commit(&strided);
  for (long round = 0; round < 1000000; round++) {
    MPI_Irecv(in, 1, strided, left, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, 1, strided, right, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
  }
}

static void *change_left(void *unused) {
  usleep(50000);
  left = 1;
  ready(rank);
  return unused;
}

/* A stall behind rank 2. The variable from which rank 0 took its peer now names rank 1, who waits for rank 0. */
static void changed_peer(void) {
  pthread_t thread;
  if (rank == 0) pthread_create(&thread, NULL, change_left, NULL);
  if (rank != 0) ready(rank);
  if (rank == 2) long_work();
  receive_token();
}

/* Legal: rank 0's message to rank 1 may be queued behind those that rank 2 does not take yet. */
static void queued_behind_sleeper(void) {
  enum { MESSAGES = 1000, BYTES = 4000 };
  static MPI_Request requests[MESSAGES + 1];
  static char data[BYTES];
  if (rank == 0) {
    for (int i = 0; i <= MESSAGES; i++)
      MPI_Isend(data, BYTES, MPI_CHAR, i < MESSAGES ? 2 : 1, 1, MPI_COMM_WORLD, &requests[i]);
    ready(rank);
    MPI_Recv(&token, 1, MPI_INT, 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (rank == 1) {
    ready(rank);
    MPI_Recv(data, BYTES, MPI_CHAR, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&token, 1, MPI_INT, 0, 2, MPI_COMM_WORLD);
  } else {
    ready(rank);
  }
  long_work();
}

/* Rank 1 skips a reduction on a communicator whose members only the library knows. */
static void skips_on_duplicate(void) {
  MPI_Comm solver;
  MPI_Comm_dup(MPI_COMM_WORLD, &solver);
  ready(rank);
  if (rank == 1) receive_token();
  MPI_Allreduce(MPI_IN_PLACE, &token, 1, MPI_INT, MPI_SUM, solver);
}

/* A shift along a line, in which rank 1 has the wrong tag. The ends have MPI_PROC_NULL for a neighbour. */
static void shift(void) {
  int value, below = rank == 0 ? MPI_PROC_NULL : rank - 1, above = rank == size - 1 ? MPI_PROC_NULL : rank + 1;
  MPI_Sendrecv(&token, 1, MPI_INT, above, 1, &value, 1, MPI_INT, below, rank == 1 ? 2 : 1, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
}

/* A stall in a call of which the table of calls knows nothing. */
static void file_behind_sleeper(void) {
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  ready(rank);
  if (rank == 1) long_work();
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
}

/* A stall, in which a message waits in the transport for rank 1 to come back into MPI. */
static void untaken_message(void) {
  if (rank == 0) send_token();
  receive_token();
  if (rank == 1) send_token();
  if (rank == 0) {
    /* Rank 1 makes this file once it has left MPI. */
    while (access("left", F_OK) != 0) usleep(1000);
    send_token();
  } else {
    fclose(fopen("left", "w"));
  }
  ready(rank);
  if (rank == 1) long_work();
  receive_token();
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
    int reports_itself;
  } programs[] = {
      {"uncounted_ring", uncounted_ring, 0},
      {"static_counter", static_counter, 0},
      {"heap_counter", heap_counter, 0},
      {"long_transfer", long_transfer, 0},
      {"changed_peer", changed_peer, 1},
      {"queued_behind_sleeper", queued_behind_sleeper, 1},
      {"skips_on_duplicate", skips_on_duplicate, 1},
      {"shift", shift, 0},
      {"file_behind_sleeper", file_behind_sleeper, 1},
      {"untaken_message", untaken_message, 1},
  };
  int provided, chosen = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  left = (rank + size - 1) % size;
  right = (rank + 1) % size;
  while (strcmp(programs[chosen].name, argv[1]) != 0) chosen++;
  if (!programs[chosen].reports_itself) ready(rank);
  programs[chosen].run();
  MPI_Finalize();
  return 0;
}
