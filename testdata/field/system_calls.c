/* One rank blocks outside MPI in the way that argv[1] names, and the others wait in a barrier. Right: stalled, and
   what that rank waits on. */
#include <mpi.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include "ready.h"

/* Connects rank 1 to rank 0. */
static int connect_ranks(int rank) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  struct sockaddr *generic = (struct sockaddr *)&address;
  socklen_t size = sizeof address;
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  if (rank == 0) {
    bind(fd, generic, size);
    listen(fd, 1);
    getsockname(fd, generic, &size);
  }
  MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
  if (rank == 0)
    return accept(fd, NULL, NULL);
  connect(fd, generic, size);
  return fd;
}

int main(int argc, char **argv) {
  const char *way = argv[1];
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int connection = connect_ranks(rank);
  ready(rank);
  if (!strcmp(way, "input") && rank == 0)
    getchar();
  if (!strcmp(way, "socket") && rank == 0)
    long_work();
  if (!strcmp(way, "socket") && rank == 1)
    recv(connection, &rank, 1, 0);
  if (!strcmp(way, "mpi-io") && rank == 1) {
    MPI_File file;
    MPI_File_open(MPI_COMM_SELF, argv[2], MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
