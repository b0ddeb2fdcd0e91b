! The lock of a Fortran unit, for fragments in C.

subroutine fortran_open_unit() bind(c)
  open (unit=20, file='/dev/null')
end subroutine

! The function runs while the statement holds the unit.
recursive subroutine fortran_write_result(item) bind(c)
  interface
    function item() bind(c)
      use iso_c_binding, only: c_int
      integer(c_int) :: item
    end function
  end interface
  write (20, *) item()
end subroutine
