! Rank 0 tests a receive from rank 1, which probes for a message from rank 2 once a second. Rank 2 is held up, and so
! is rank 3, from which both have a receive posted that they do not test.
program poll_fortran
  use mpi
  implicit none
  integer :: rank, word, other_word, request, untested, error
  logical :: done

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Irecv(other_word, 1, MPI_INTEGER, 3, 0, MPI_COMM_WORLD, untested, error)
  write (*, '(A, I0, A, I0)') 'ready ', rank, ' ', getpid()
  flush (6)
  done = .false.
  if (rank == 0) then
    call MPI_Irecv(word, 1, MPI_INTEGER, 1, 7, MPI_COMM_WORLD, request, error)
    do while (.not. done)
      call MPI_Test(request, done, MPI_STATUS_IGNORE, error)
    end do
  else if (rank == 1) then
    do while (.not. done)
      call MPI_Iprobe(rank + 1, 7, MPI_COMM_WORLD, done, MPI_STATUS_IGNORE, error)
      call sleep(1)
    end do
  end if
  call sleep(3600)
  call MPI_Abort(MPI_COMM_WORLD, 0, error)
end program
