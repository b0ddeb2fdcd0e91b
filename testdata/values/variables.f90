! Modules, descriptors and strings, in a procedure that sleeps.
module mesh
  implicit none
  type :: point
    real(8) :: x, y
  end type
  type :: block
    integer :: id
    character(6) :: name
    type(point) :: corner
    real, allocatable :: weights(:)
    type(block), pointer :: next => null()
  end type
  type, extends(point) :: particle
    integer :: charge
  end type
  integer :: step = 7
  integer :: level = 1
  integer(8) :: Total_Cells = 5000000000_8
  logical :: converged = .true.
  complex(8) :: shift = (1.5d0, -2d0)
  real(16) :: precise = 0.1_16
  integer :: table(-1:1, 2) = reshape([1, 2, 3, 4, 5, 6], [3, 2])
  real(8), allocatable, target :: field(:, :)
  real(8), allocatable :: unused(:)
  real(8), pointer :: row(:) => null()
  integer, pointer :: counter => null(), unset => null()
  character(:), allocatable :: title
  character(3) :: names(2) = ['abc', 'de ']
  type(block), target :: blocks(2)
  class(point), allocatable :: anything
  integer, volatile :: sink = 1
end module

module other
  integer :: level = 2
  integer :: original = 33
end module

module solver
  use mesh
  use other, only: renamed => original
  implicit none
contains
  subroutine relax(n, explicit, assumed, label, factor)
    integer, intent(in) :: n
    real(8), intent(inout) :: explicit(n, 2), assumed(:)
    character(*), intent(in) :: label
    real, intent(in), optional :: factor
    integer :: sweep, shared_count
    integer, save :: visits = 4
    common /totals/ shared_count
    shared_count = 12
    visits = visits + 1
    do sweep = 3, 3 + n
      print '(a, i0)', 'ready 0 ', getpid()
      flush (6)
      do while (sink /= 0)
        call sleep(1000)
      end do
      sink = sweep + n + len(label) + int(explicit(n, 2) + assumed(2)) + renamed + visits
      if (present(factor)) sink = int(factor)
    end do
  end subroutine
end module

program main
  use solver
  implicit none
  integer :: i, j
  allocate (field(0:2, 2), counter)
  do j = 1, 2
    do i = 0, 2
      field(i, j) = 10*j + i
    end do
  end do
  row => field(1, :)
  counter = 21
  title = "it's hot"
  blocks(1) = block(1, 'first', point(0.5d0, 1d0), [1.0, 2.0], blocks(2))
  blocks(2) = block(2, 'second', point(2d0, 3d0), null(), null())
  allocate (anything, source=particle(4d0, 5d0, -1))
  call relax(2 + sink, field, field(2, :), 'red-black')
  call relax(sink, field, field(1, :), title, 1.0)
end program
