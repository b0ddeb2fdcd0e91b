/* Three ranks leave behind much that is unusual but legal, and then deadlock in a ring of receives.
   The arguments name the features. With "asleep", rank 0 sleeps outside MPI instead of receiving.
   With "blocked" too, rank 2 sends to it until there is no more room. */
#include <limits.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "../hangs/ready.h"

enum { RING_TAG = 30, LARGE = 1 << 20 };

static int rank, next, previous;
static MPI_Comm world;

static MPI_Request *request(void) { return malloc(sizeof(MPI_Request)); }
static void *buffer(void) { return calloc(1, LARGE); }

static MPI_Comm copy_of(MPI_Comm comm, const char *name) {
  MPI_Comm copy;
  MPI_Comm_dup(comm, &copy);
  MPI_Comm_set_name(copy, name);
  return copy;
}

/* Rank 0 on one side, and ranks 1 and 2 on the other. */
static MPI_Comm two_sides(const char *name) {
  MPI_Comm side, inter;
  MPI_Comm_split(world, rank > 0, rank, &side);
  MPI_Comm_set_name(side, "side");
  MPI_Intercomm_create(side, 0, world, rank == 0, 99, &inter);
  MPI_Comm_set_name(inter, name);
  return inter;
}

static void extremes(void) {
  MPI_Comm comm = copy_of(world, "extremes");
  static int guaranteed = 32767;
  int *largest, found;
  MPI_Comm_get_attr(world, MPI_TAG_UB, &largest, &found);
  if (!found) largest = &guaranteed;
  MPI_Irecv(buffer(), 1, MPI_INT, previous, *largest - 1, comm, request());
  MPI_Issend(buffer(), 1, MPI_INT, next, *largest, comm, request());
  MPI_Irecv(NULL, 0, MPI_INT, previous, 0, comm, request());
  MPI_Issend(NULL, 0, MPI_INT, next, 1, comm, request());
  MPI_Irecv(buffer(), 1, MPI_INT, MPI_PROC_NULL, 2, comm, request());
  MPI_Isend(buffer(), 1, MPI_INT, MPI_PROC_NULL, 2, comm, request());
  MPI_Irecv(buffer(), 1, MPI_DOUBLE_INT, MPI_ANY_SOURCE, 3, comm, request());
}

static void types(void) {
  MPI_Comm comm = copy_of(world, "types");
  MPI_Datatype absolute, strided, empty;
  MPI_Aint address;
  int length = 2;
  MPI_Get_address(buffer(), &address);
  MPI_Type_create_hindexed(1, &length, &address, MPI_INT, &absolute);
  MPI_Type_vector(LARGE / 16, 1, 2, MPI_INT, &strided);
  MPI_Type_contiguous(0, MPI_INT, &empty);
  MPI_Type_commit(&absolute);
  MPI_Type_commit(&strided);
  MPI_Type_commit(&empty);
  MPI_Irecv(MPI_BOTTOM, 1, absolute, previous, 1, comm, request());
  MPI_Irecv(buffer(), 1, strided, previous, 2, comm, request());
  MPI_Isend(buffer(), 1, strided, next, 3, comm, request());
  MPI_Irecv(buffer(), INT_MAX, empty, previous, 4, comm, request());
  MPI_Type_free(&absolute);
  MPI_Type_free(&strided);
}

static void huge(void) {
#if MPI_VERSION >= 4 && defined MPICH
  MPI_Datatype empty;
  MPI_Type_contiguous(0, MPI_INT, &empty);
  MPI_Type_commit(&empty);
  MPI_Irecv_c(buffer(), (MPI_Count)1 << 60, empty, previous, 1, copy_of(world, "huge"), request());
#endif
}

static void inter(void) {
  MPI_Comm comm = two_sides("inter"), merged;
  MPI_Intercomm_merge(comm, rank == 0, &merged);
  MPI_Comm_set_name(merged, "merged");
  MPI_Irecv(buffer(), 1, MPI_INT, rank == 0, 1, comm, request());
  MPI_Irecv(buffer(), 1, MPI_INT, MPI_ANY_SOURCE, 2, comm, request());
  MPI_Issend(buffer(), 1, MPI_INT, rank == 0, 3, comm, request());
  MPI_Irecv(buffer(), 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, merged, request());
}

static MPI_Request *started(MPI_Request *persistent) {
  MPI_Start(persistent);
  return persistent;
}

static void persistent(void) {
  MPI_Comm comm = copy_of(world, "persistent");
  MPI_Request *r = calloc(8, sizeof *r);
  MPI_Buffer_attach(malloc(2 * LARGE), 2 * LARGE);
  MPI_Recv_init(buffer(), 1, MPI_INT, previous, 1, comm, &r[0]);
  MPI_Recv_init(buffer(), 1, MPI_INT, MPI_ANY_SOURCE, 2, comm, &r[1]);
  MPI_Ssend_init(buffer(), 1, MPI_INT, next, 3, comm, &r[2]);
  MPI_Bsend_init(buffer(), LARGE, MPI_BYTE, next, 4, comm, &r[3]);
  MPI_Recv_init(buffer(), 1, MPI_INT, MPI_PROC_NULL, 5, comm, &r[4]);
  MPI_Send_init(buffer(), 1, MPI_INT, MPI_PROC_NULL, 5, comm, &r[5]);
  MPI_Startall(6, r);
  MPI_Send_init(buffer(), 1, MPI_INT, next, 6, comm, request());
  MPI_Recv_init(buffer(), 1, MPI_INT, previous, 7, comm, &r[6]);
  MPI_Cancel(started(&r[6]));
  MPI_Recv_init(buffer(), 1, MPI_INT, previous, 8, comm, &r[7]);
  MPI_Request_free(started(&r[7]));
}

/* Requests that are over, but that nobody has waited for, and some that outlive their handles. */
static void abandoned(void) {
  MPI_Comm comm = copy_of(world, "abandoned");
  MPI_Request *r = calloc(3, sizeof *r);
  MPI_Irecv(buffer(), 1, MPI_INT, previous, 1, comm, &r[0]);
  MPI_Irecv(buffer(), 1, MPI_INT, MPI_ANY_SOURCE, 2, comm, &r[1]);
  MPI_Cancel(&r[0]);
  MPI_Cancel(&r[1]);
  MPI_Issend(buffer(), 1, MPI_INT, next, 3, comm, &r[2]);
  MPI_Request_free(&r[2]);
  MPI_Irecv(buffer(), 1, MPI_INT, MPI_ANY_SOURCE, 4, comm, request());
  MPI_Irecv(buffer(), LARGE, MPI_BYTE, previous, 5, comm, request());
  MPI_Barrier(comm);
  MPI_Ssend(buffer(), 1, MPI_INT, next, 4, comm);
  MPI_Send(buffer(), LARGE, MPI_BYTE, next, 5, comm);
  for (int tag = 6; tag < 8; tag++) {
    MPI_Isend(buffer(), 1, MPI_INT, next, tag, comm, request());
    MPI_Probe(previous, tag, comm, MPI_STATUS_IGNORE);
    MPI_Irecv(buffer(), 1, MPI_INT, tag == 6 ? previous : MPI_ANY_SOURCE, tag, comm, request());
  }
}

/* Frees a communicator, and makes a smaller one that may get the same context id. */
static void replace(MPI_Comm comm) {
  MPI_Barrier(comm);
  MPI_Comm_free(&comm);
  MPI_Comm_split(world, rank > 0, rank, &comm);
  MPI_Comm_set_name(comm, "successor");
}

static void freed(void) {
  MPI_Comm comm = copy_of(world, "freed");
  MPI_Irecv(buffer(), 1, MPI_INT, previous, 1, comm, request());
  replace(comm);
}

/* This alone is not legal, but only newer releases of MPICH refuse it. */
static void unreceived(void) {
  MPI_Comm comm = copy_of(world, "unreceived");
  MPI_Send(buffer(), 1, MPI_INT, next, 1, comm);
  replace(comm);
}

static void probed(void) {
  MPI_Comm comm = copy_of(world, "probed");
  MPI_Message message;
  MPI_Isend(buffer(), 1, MPI_INT, next, 1, comm, request());
  MPI_Isend(buffer(), LARGE, MPI_BYTE, next, 2, comm, request());
  MPI_Mprobe(previous, 1, comm, &message, MPI_STATUS_IGNORE);
  MPI_Imrecv(buffer(), 1, MPI_INT, &message, request());
  MPI_Mprobe(MPI_ANY_SOURCE, 2, comm, &message, MPI_STATUS_IGNORE);
  MPI_Imrecv(buffer(), LARGE, MPI_BYTE, &message, request());
  MPI_Mprobe(MPI_PROC_NULL, 3, comm, &message, MPI_STATUS_IGNORE);
  MPI_Imrecv(buffer(), 1, MPI_INT, &message, request());
}

static void self(void) {
  MPI_Comm comms[] = {MPI_COMM_NULL, copy_of(world, "self")};
  MPI_Comm_split(world, rank, 0, &comms[0]);
  MPI_Comm_set_name(comms[0], "alone");
  for (int i = 0; i < 2; i++) {
    int me = i * rank;
    MPI_Irecv(buffer(), 1, MPI_INT, me, 1, comms[i], request());
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 2, comms[i], request());
    MPI_Issend(buffer(), 1, MPI_INT, me, 3, comms[i], request());
    MPI_Isend(buffer(), LARGE, MPI_BYTE, me, 4, comms[i], request());
    MPI_Irecv(buffer(), 1, MPI_INT, me, 5, comms[i], request());
    MPI_Isend(buffer(), 1, MPI_INT, me, 5, comms[i], request());
  }
}

static void collectives(void) {
  MPI_Comm comm = copy_of(world, "collectives"), across = two_sides("across");
  if (rank == 0) return;
  MPI_Ibarrier(comm, request());
  MPI_Iallreduce(MPI_IN_PLACE, buffer(), 1000, MPI_INT, MPI_SUM, comm, request());
  MPI_Ibcast(buffer(), LARGE, MPI_BYTE, 0, comm, request());
  MPI_Ialltoall(buffer(), 1, MPI_INT, buffer(), 1, MPI_INT, comm, request());
  MPI_Iallreduce(buffer(), buffer(), 1, MPI_INT, MPI_SUM, across, request());
}

static void windows(void) {
  MPI_Win window;
  MPI_Win_create(buffer(), LARGE, 1, MPI_INFO_NULL, world, &window);
  MPI_Win_fence(0, window);
  MPI_Put(buffer(), LARGE / 2, MPI_BYTE, next, 0, LARGE / 2, MPI_BYTE, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  MPI_Win_lock_all(0, window);
  MPI_Rget(buffer(), LARGE / 2, MPI_BYTE, next, 0, LARGE / 2, MPI_BYTE, window, request());
}

static void partitioned(void) {
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
  MPI_Comm comm = copy_of(world, "partitioned");
  MPI_Request *r = calloc(4, sizeof *r);
  MPI_Psend_init(buffer(), 4, 8, MPI_INT, next, 1, comm, MPI_INFO_NULL, &r[0]);
  MPI_Precv_init(buffer(), 4, 8, MPI_INT, previous, 1, comm, MPI_INFO_NULL, &r[1]);
  MPI_Precv_init(buffer(), 4, 8, MPI_INT, previous, 2, comm, MPI_INFO_NULL, &r[2]);
  MPI_Startall(3, r);
  MPI_Pready(1, r[0]);
  MPI_Allreduce_init(MPI_IN_PLACE, buffer(), 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &r[3]);
  if (rank > 0) MPI_Start(&r[3]);
  MPI_Isendrecv(buffer(), 1, MPI_INT, next, 3, buffer(), 1, MPI_INT, previous, 4, comm, request());
#endif
}

/* Transfers that have matched, but cannot end if rank 0 is asleep. */
static void halfway(void) {
  MPI_Comm comm = copy_of(world, "halfway");
  MPI_Datatype strided;
  MPI_Message message;
  MPI_Type_vector(LARGE / 8, 1, 2, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  if (rank == 2) MPI_Irecv(buffer(), 1, strided, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, request());
  MPI_Barrier(comm);
  if (rank == 0) {
    MPI_Isend(buffer(), 1, strided, 1, 1, comm, request());
    MPI_Isend(buffer(), 1, strided, 1, 2, comm, request());
    MPI_Isend(buffer(), 1, strided, 1, 4, comm, request());
    MPI_Isend(buffer(), 1, strided, 2, 3, comm, request());
  } else if (rank == 1) {
    MPI_Mprobe(0, 2, comm, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(buffer(), 1, strided, &message, request());
    MPI_Irecv(buffer(), 1, strided, MPI_ANY_SOURCE, 1, comm, request());
    MPI_Probe(0, 4, comm, MPI_STATUS_IGNORE);
    MPI_Irecv(buffer(), 1, strided, 0, 4, comm, request());
  }
}

/* The copy gets its context id from its own side, and then waits for the other. No communicator can be made after it. */
static void idup(void) {
  MPI_Comm comm = two_sides("original");
  if (rank > 0) MPI_Comm_idup(comm, malloc(sizeof(MPI_Comm)), request());
}

/* More messages than rank 0 has room for, if it is asleep. */
static void flood(void) {
  void *data = buffer();
  if (rank == 0) return;
  for (int i = 0; i < 300; i++) MPI_Isend(data, i % 2 ? 4 : 6000, MPI_BYTE, 0, 1, world, request());
}

static MPI_Comm world_of_session(void) {
  MPI_Comm comm = MPI_COMM_NULL;
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
  MPI_Session session;
  MPI_Group group;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "rankscope.legal", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Comm_set_name(comm, "session");
#endif
  return comm;
}

static int wanted(char **words, const char *name) {
  while (*++words)
    if (strcmp(*words, name) == 0) return 1;
  return 0;
}

#define FEATURE(name) if (wanted(argv, #name)) name()

int main(int argc, char **argv) {
  if (wanted(argv, "session")) {
    world = world_of_session();
  } else {
    MPI_Init(&argc, &argv);
    world = MPI_COMM_WORLD;
  }
  MPI_Comm_rank(world, &rank);
  next = (rank + 1) % 3;
  previous = (rank + 2) % 3;
  FEATURE(extremes);
  FEATURE(types);
  FEATURE(huge);
  FEATURE(inter);
  FEATURE(persistent);
  FEATURE(abandoned);
  FEATURE(probed);
  FEATURE(self);
  FEATURE(windows);
  FEATURE(collectives);
  FEATURE(partitioned);
  FEATURE(freed);
  FEATURE(unreceived);
  FEATURE(halfway);
  FEATURE(idup);
  FEATURE(flood);
  ready(rank);
  if (rank == 0 && wanted(argv, "asleep")) long_work();
  if (rank == 2 && wanted(argv, "blocked"))
    for (void *data = buffer();;) MPI_Send(data, 1000, MPI_BYTE, 0, 2, world);
  MPI_Recv(buffer(), 1, MPI_INT, next, RING_TAG, world, MPI_STATUS_IGNORE);
  return 0;
}
