/* mishaps MODE: a ring of receives, in a program that does something else to make itself hard to read. */
#include <mpi.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "../hangs/ready.h"

int main(int argc, char **argv) {
  int rank, size, values[4];
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  const char *mode = argv[1];
  if (strcmp(mode, "sparse") == 0) {
    char *area = mmap(NULL, 20L << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area == MAP_FAILED) return 1;
    area[0] = area[(20L << 30) - 1] = 1;
  }
  if (strcmp(mode, "named") == 0) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_name(comm, "\033[2J\"</script><img src=x>\\\n\302\233\342\200\256");
  }
  if (strcmp(mode, "private") == 0 && rank >= argv[2][0] - '0') prctl(PR_SET_DUMPABLE, 0);
  if (rank == 0 && (strcmp(mode, "cycle") == 0 || strcmp(mode, "wild") == 0)) {
    /* In Open MPI, a request starts with its class, a count, and the links of its list. */
    MPI_Request requests[3];
    for (int i = 0; i < 3; i++) MPI_Irecv(&values[i], 1, MPI_INT, MPI_ANY_SOURCE, 90 + i, comm, &requests[i]);
    ((uintptr_t *)(uintptr_t)requests[1])[2] = mode[0] == 'c' ? (uintptr_t)requests[0] : 0xdeadbeef00;
  }
  ready(rank);
  MPI_Recv(&values[3], 1, MPI_INT, (rank + size - 1) % size, 7, comm, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
