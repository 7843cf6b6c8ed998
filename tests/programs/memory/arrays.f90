! Two allocatable arrays of 120 and 60 MiB, after a larger one that is given back.
module grids
  implicit none
  real(8), allocatable :: pressure(:), density(:)
contains
  subroutine read_mesh()
    real(8), allocatable, volatile :: buffer(:)
    allocate (buffer(131072*100))
    buffer = 3
  end subroutine

  subroutine set_pressure()
    allocate (pressure(131072*120))
    pressure = 1  ! @pressure
  end subroutine

  subroutine set_density()
    allocate (density(131072*60), source=2d0)  ! @density
  end subroutine
end module

program arrays
  use grids
  real :: time = 0
  do while (time < 0.15)
    call cpu_time(time)
  end do
  call read_mesh()
  call set_pressure()
  call set_density()
  print *, pressure(5) + density(7)
end program
