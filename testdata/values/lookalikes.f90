! Two modules have a variable of one name, and each function sees another.
module mesh
  integer :: level = 1
end module

module other
  integer :: level = 2
end module

module work
contains
  subroutine relax(label)
    use mesh
    character(*), optional :: label
    print '(a, i0)', 'ready 0 ', getpid()
    flush (6)
    call sleep(3600 + level)
  end subroutine
end module

program lookalikes
  use other, only: level
  use work
  call relax()
  print *, level
end program
