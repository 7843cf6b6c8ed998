! Coarrays reach MPI through a run-time library.
program images
  integer :: step
  real(8) :: total
  do step = 1, 5
    total = this_image()
    call co_sum(total)  ! @sum
  end do
end program
