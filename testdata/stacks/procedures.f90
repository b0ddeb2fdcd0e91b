! Sleeps inside a module procedure, called by an external one, called by the program.
module heat
contains
  subroutine diffuse(steps)
    integer :: steps
    print '(a,i0)', 'ready 0 ', getpid()
    flush (6)
    call sleep(3600)
    steps = steps + 1
  end subroutine
end module

subroutine advance(steps)
  use heat
  integer :: steps
  call diffuse(steps)
  steps = steps + 1
end subroutine

program weather
  integer :: steps = 0
  call advance(steps)
  print *, steps
end program
