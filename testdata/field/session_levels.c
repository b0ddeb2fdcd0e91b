/* Rank 0 receives from rank 1, which receives from rank 0. A second thread of rank 0 works, and then sends.
   That is legal only under MPI_THREAD_MULTIPLE. Argument 1 lists what happens first, a letter for each step:
     w  MPI_Init                              m  a session that asks for MPI_THREAD_MULTIPLE
     f  MPI_Init_thread, MPI_THREAD_FUNNELED  s  a session that asks for nothing
     c  the latest session is closed          l  rank 1 is late for the next step
     g  a communicator from the latest session takes the place of MPI_COMM_WORLD
     e  MPI_Finalize */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>

#include "ready.h"

static MPI_Comm comm = MPI_COMM_WORLD;
static MPI_Session sessions[4];
static int open_sessions, may_send, rank;

static void open_session(const char *level) {
  MPI_Info info;
  MPI_Info_create(&info);
  if (level) MPI_Info_set(info, "thread_level", level);
  MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &sessions[open_sessions++]);
}

static void make_communicator(void) {
  MPI_Group group;
  MPI_Group_from_session_pset(sessions[open_sessions - 1], "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
}

static void take_step(char step) {
  int provided;
  if (step == 'w') MPI_Init(NULL, NULL);
  if (step == 'f') MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  if (step == 'm') open_session("MPI_THREAD_MULTIPLE");
  if (step == 'm') may_send = 1;
  if (step == 's') open_session(NULL);
  if (step == 'c') MPI_Session_finalize(&sessions[--open_sessions]);
  if (step == 'g') make_communicator();
  if (step == 'e') MPI_Finalize();
  if (step == 'l') ready(rank);
  if (step == 'l' && rank == 1) long_work();
}

static void *work(void *unused) {
  long_work();
  if (may_send) MPI_Send(&rank, 1, MPI_INT, 1, 0, comm);
  return unused;
}

int main(int argc, char **argv) {
  int word;
  pthread_t worker;
  rank = atoi(getenv("PMIX_RANK"));
  for (const char *step = argv[1]; *step; step++) take_step(*step);
  if (rank == 0) pthread_create(&worker, NULL, work, NULL);
  ready(rank);
  MPI_Recv(&word, 1, MPI_INT, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(&rank, 1, MPI_INT, 0, 0, comm);
  if (rank == 0) pthread_join(worker, NULL);
}
