! Loops with known counts, in Fortran. kernel.h says how to run it, and what the comments with @ mean.
module loops
  implicit none
  real(8) :: sink
contains
  subroutine add_arrays(c, a, b, n)
    integer, intent(in) :: n
    real(8), intent(in) :: a(n), b(n)
    real(8), intent(inout) :: c(n)
    c = a + 2.5d0 * b  ! @add_arrays 1600 2 8
  end subroutine

  subroutine add_rows(c, a, n)
    integer, intent(in) :: n
    real(8), intent(in) :: a(n, n)
    real(8), intent(inout) :: c(n)
    integer :: i, j
    real(8) :: total
    do i = 1, n
      total = 0
      do j = 1, n  ! @add_rows 600 1 4800
        total = total + a(i, j)
      end do
      c(i) = total
    end do
  end subroutine

  subroutine jacobi(b, a, n)
    integer, intent(in) :: n
    real(8), intent(in) :: a(0:n + 1, 0:n + 1)
    real(8), intent(inout) :: b(0:n + 1, 0:n + 1)
    integer :: i, j
    do j = 1, n
      do i = 1, n  ! @jacobi 400 4 8
        b(i, j) = 0.25d0 * (a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1))
      end do
    end do
  end subroutine

  subroutine scale_section(c, a)
    real(8), intent(in) :: a(:)
    real(8), intent(inout) :: c(:)
    integer :: i
    do i = 1, size(c)  ! @scale_section 1000 1 8 24
      c(i) = 3.5d0 * a(i)
    end do
  end subroutine
end module

program kernels
  use loops
  implicit none
  character(32), parameter :: names(4) = [character(32) :: 'add_arrays', 'add_rows', 'jacobi', 'scale_section']
  real(8), parameter :: iterations(4) = [1600, 600 * 600, 400 * 400, 1000]
  real(8), allocatable :: a(:), b(:), c(:)
  real(8) :: seconds, began, now
  integer(8) :: done, calls, round
  ! Known only at run time, as in a real program.
  integer, volatile :: unknown = 200
  integer :: kernel, n, argument
  character(32) :: word
  logical :: is_wanted

  n = unknown
  allocate (a(400000), b(400000), c(400000), source=1.5d0)
  call get_command_argument(1, word)
  read (word, *) seconds
  do kernel = 1, size(names)
    is_wanted = command_argument_count() == 1
    do argument = 2, command_argument_count()
      call get_command_argument(argument, word)
      is_wanted = is_wanted .or. word == names(kernel)
    end do
    if (.not. is_wanted) cycle
    call cpu_time(began)
    done = 0
    calls = 1
    do while (calls > 0)
      select case (kernel)
      case (1)
        do round = 1, calls
          call add_arrays(c, a, b, 8 * n)
        end do
      case (2)
        do round = 1, calls
          call add_rows(c, a, 3 * n)
        end do
      case (3)
        do round = 1, calls
          call jacobi(c, a, 2 * n)
        end do
      case (4)
        do round = 1, calls
          call scale_section(c(1:5 * n), a(1:15 * n:3))
        end do
      end select
      done = done + calls
      call cpu_time(now)
      calls = done
      if (now - began > seconds / 50) calls = int((seconds / (now - began) - 1) * done, 8)
      if (now - began > seconds * 0.8) calls = 0
    end do
    print '(a, 1x, es12.5)', trim(names(kernel)), done * iterations(kernel)
  end do
  sink = c(1)
end program
