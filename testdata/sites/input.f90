! Waits in libgfortran for a number on standard input.
module settings
contains
  subroutine read_steps(steps)
    integer, intent(out) :: steps
    read (*, *) steps ! reads
  end subroutine
end module

program input
  use settings
  integer :: steps
  print '(a, i0)', 'ready 0 ', getpid()
  flush (6)
  call read_steps(steps)
  print *, steps
end program
