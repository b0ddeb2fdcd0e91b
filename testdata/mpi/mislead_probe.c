/* Linked into the probe of `layout learn`, this makes the library keep another value than the probe has printed.
   It stands for a build in which one member cannot be found. */
#include <mpi.h>

#if defined NAME
int MPI_Comm_set_name(MPI_Comm comm, const char *name) { return MPI_SUCCESS; }
#elif defined REMOTE_GROUP
int MPI_Comm_remote_group(MPI_Comm comm, MPI_Group *group) { return PMPI_Comm_group(comm, group); }
#else
int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Request *request) {
  /* The others must still get their messages. */
  int stays_posted = count > 1 && count < 500;
#if defined BUFFER
  if (stays_posted) buffer = (char *)buffer + 8;
#elif defined TAG
  if (stays_posted && tag != MPI_ANY_TAG) tag += 5000;
#endif
  return PMPI_Irecv(buffer, count, type, source, tag, comm, request);
}
#endif
