! Only thread 1 meets the barrier, which ends a subroutine whose call ends the region.
module summaries
  implicit none
contains
  subroutine announce()
    print '(a,i0)', 'ready 0 ', getpid()
    flush (6)
  end subroutine

  subroutine summarize()
    call announce()
    !$omp barrier
  end subroutine
end module

program last_calls
  use omp_lib
  use summaries
  !$omp parallel num_threads(3)
  if (omp_get_thread_num() == 1) call summarize()
  !$omp end parallel
end program
