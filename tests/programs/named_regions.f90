subroutine relax(seconds)
  real, intent(in) :: seconds
  real :: start, now
  real, volatile :: value
  integer :: i
  call cpu_time(start)
  now = start
  value = 1
  do while (now - start < seconds)
    do i = 1, 100000
      value = value * 0.5 + 1
    end do
    call cpu_time(now)
  end do
end subroutine

program sweeps
  use ovcollect
  character(len=32) :: padded
  integer :: i
  padded = "sweep"
  do i = 1, 3
    call ovcollect_begin(padded)
    call relax(0.02)
    call ovcollect_end("sweep")
  end do
  print "(a)", "done"
end program
