! Three loops that take 60%, 30% and 10% of the time. A comment that starts with @ names its line for the tests.
module shares
  implicit none
  real(8) :: a(2048) = 0, b(2048) = 1
contains
  subroutine nests(which, n)
    integer, intent(in) :: which, n
    integer :: round, i
    do round = 1, n  ! @outer
      if (which == 1) then
        do i = 1, size(a); a(i) = a(i) * 0.5d0 + b(i); end do  ! @sixty
      else if (which == 2) then
        do i = 1, size(a); b(i) = b(i) * 0.25d0 + a(i); end do  ! @thirty
      else
        do i = 1, size(a); a(i) = a(i) - b(i) + round; end do  ! @ten
      end if
    end do
  end subroutine
end module

program loop_shares
  use shares
  implicit none
  real(8), parameter :: until(3) = [0.36d0, 0.54d0, 0.6d0]
  real(8) :: start, now
  integer :: which
  call cpu_time(start)
  do which = 1, 3
    do
      call cpu_time(now)
      if (now - start >= until(which)) exit
      call nests(which, 400 + command_argument_count())
    end do
  end do
end program
