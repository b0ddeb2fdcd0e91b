! Two threads each await a flag that only the other would set afterwards.
program spins
  use omp_lib
  implicit none
  logical :: loaded
  integer :: stages(0:1), seen
  loaded = .false.
  stages = 0
  !$omp parallel num_threads(2) private(seen)
  if (omp_get_thread_num() == 0) then
    print '(a,i0)', 'ready 0 ', getpid()
    flush (6)
    do while (.not. loaded)
      !$omp flush
    end do
    stages(1) = 1
  else
    do
      !$omp atomic read
      seen = stages(omp_get_thread_num())
      if (seen > 0) exit
    end do
    loaded = .true.
  end if
  !$omp end parallel
end program
