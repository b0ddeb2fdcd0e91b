/* Legal. Rank 2 of 3 is late, and the others wait for it in a call that shows no request of theirs, or not always.
   The argument names the call. The program uses only a session. */
#include <mpi.h>
#include <string.h>

#include "ready.h"

enum { LATE = 2, WORDS = 1 << 16 };

static int rank, memory[WORDS], data[WORDS];
static const char *call;

static int is(const char *name) { return strcmp(call, name) == 0; }

static void be_late(void) {
  ready(rank);
  if (rank == LATE) long_work();
}

static void use_window(MPI_Comm comm, MPI_Group group) {
  MPI_Win window;
  MPI_Request get;
  MPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, comm, &window);
  be_late();
  if (is("post")) {
    MPI_Win_post(group, 0, window);
    MPI_Win_start(group, 0, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
  } else {
    MPI_Win_lock(MPI_LOCK_SHARED, LATE, 0, window);
    MPI_Rget(data, WORDS, MPI_INT, LATE, 0, WORDS, MPI_INT, window, &get);
    MPI_Wait(&get, MPI_STATUS_IGNORE);
    MPI_Win_unlock(LATE, window);
  }
  MPI_Win_free(&window);
}

int main(int argc, char **argv) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm, copy;
  call = argv[1];
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Group_rank(group, &rank);
  if (is("from_group")) be_late();
  MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  if (is("post") || is("lock")) use_window(comm, group);
  if (is("create_group")) {
    be_late();
    MPI_Comm_create_group(comm, group, 7, &copy);
    MPI_Comm_free(&copy);
  }
  MPI_Comm_free(&comm);
  if (is("finalize")) be_late();
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
}
