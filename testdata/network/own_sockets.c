/* A true cycle of receives, in a program whose own sockets hold bytes for ever: between the ranks, and to a child. */
#include "../hangs/ready.h"
#include <arpa/inet.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdlib.h>

static int listen_on_loopback(struct sockaddr_in *address) {
  socklen_t length = sizeof *address;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  if (bind(listener, (struct sockaddr *)address, length) != 0 || listen(listener, 8) != 0)
    abort();
  getsockname(listener, (struct sockaddr *)address, &length);
  return listener;
}

static int connect_to(const struct sockaddr_in *address) {
  int connection = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(connection, (const struct sockaddr *)address, sizeof *address) != 0)
    abort();
  return connection;
}

/* Writes until both ends are full. */
static void fill(int connection) {
  static char text[1 << 16];
  fcntl(connection, F_SETFL, O_NONBLOCK);
  while (write(connection, text, sizeof text) > 0)
    continue;
}

int main(int argc, char **argv) {
  struct sockaddr_in logger, own, other;
  int rank, token;

  int logger_listener = listen_on_loopback(&logger);
  if (fork() == 0) {
    /* It ends with its parent, and reads nothing. */
    int parent = getppid();
    accept(logger_listener, NULL, NULL);
    while (getppid() == parent)
      usleep(100000);
    _exit(0);
  }
  close(logger_listener);
  fill(connect_to(&logger));

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int listener = listen_on_loopback(&own);
  MPI_Sendrecv(&own, sizeof own, MPI_BYTE, 1 - rank, 0, &other, sizeof other, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  fill(connect_to(&other));
  fcntl(accept(listener, NULL, NULL), F_SETFL, O_NONBLOCK);
  /* This one is never even accepted. */
  MPI_Barrier(MPI_COMM_WORLD);
  write(connect_to(&other), "hello", 5);

  ready(rank);
  MPI_Recv(&token, 1, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
  return 0;
}
