/* Healthy: each rank talks with a child through pipes or sockets, so either of the two nearly always waits. */
#include <mpi.h>
#include <string.h>
#include <sys/socket.h>

#include "ready.h"

static void echo_through_pipes(void) {
  int down[2], up[2];
  if (pipe(down) != 0 || pipe(up) != 0)
    return;
  int is_child = fork() == 0;
  close(is_child ? down[1] : down[0]);
  close(is_child ? up[0] : up[1]);
  int in = is_child ? down[0] : up[0];
  int out = is_child ? up[1] : down[1];
  char byte = 0;
  if (!is_child && write(out, &byte, 1) != 1)
    return;
  while (read(in, &byte, 1) == 1 && write(out, &byte, 1) == 1)
    continue;
}

static void echo_through_sockets(void) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  int is_child = fork() == 0;
  int own = ends[is_child];
  close(ends[!is_child]);
  char byte = 0;
  if (!is_child)
    send(own, &byte, 1, 0);
  while (recv(own, &byte, 1, 0) == 1)
    send(own, &byte, 1, 0);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (strcmp(argv[1], "pipes") == 0)
    echo_through_pipes();
  else
    echo_through_sockets();
  _exit(0);
}
