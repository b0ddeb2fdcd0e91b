! Rank 1 skips a reduction. BINDING picks mpif.h (1), use mpi (2) or use mpi_f08 (3).
program languages
#if BINDING == 2
  use mpi
#elif BINDING == 3
  use mpi_f08
#endif
  implicit none
#if BINDING == 1
  include 'mpif.h'
#endif
  integer :: rank, error, value, total

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  print '(a, i0, 1x, i0)', 'ready ', rank, getpid()
  flush (6)
  value = rank
  if (rank == 1) then
    call MPI_Recv(value, 1, MPI_INTEGER, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! strays
  else
    call MPI_Allreduce(value, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error) ! reduces
  end if
  call MPI_Finalize(error)
end program
