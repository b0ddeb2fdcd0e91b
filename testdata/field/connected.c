/* Two jobs that are launched apart, and meet at a port whose name is in a file. connected SHAPE server|client:
   in "cycle" each waits for the other, in "slow" the client works first, and in "alone" no client has come yet. */
#include <mpi.h>
#include <string.h>
#include "ready.h"

static void publish(const char *port) {
  FILE *file = fopen("port.new", "w");
  fputs(port, file);
  fclose(file);
  rename("port.new", "port");
}

static void look_up(char *port) {
  FILE *file;
  while (!(file = fopen("port", "r"))) usleep(10000);
  if (!fgets(port, MPI_MAX_PORT_NAME, file)) MPI_Abort(MPI_COMM_WORLD, 1);
  fclose(file);
}

int main(int argc, char **argv) {
  char port[MPI_MAX_PORT_NAME] = "";
  int rank, size, word = 0, is_server = argc < 3 || strcmp(argv[2], "server") == 0;
  MPI_Comm link;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (is_server) {
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port), publish(port);
    if (strcmp(argv[1], "alone") == 0) ready(rank);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &link);
  } else {
    if (rank == 0) look_up(port);
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &link);
  }
  MPI_Barrier(link);
  ready(is_server ? rank : size + rank);
  if (!is_server && strcmp(argv[1], "slow") == 0) {
    long_work();
    MPI_Send(&word, 1, MPI_INT, rank, 0, link);
  } else {
    MPI_Recv(&word, 1, MPI_INT, rank, 0, link, MPI_STATUS_IGNORE);
  }
  MPI_Comm_disconnect(&link);
  MPI_Finalize();
}
