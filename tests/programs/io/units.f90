program units
  implicit none
  real :: values(100000) = 1
  integer :: i
  open(10, file='lines', status='replace')
  do i = 1, 5000
    write(10, *) i
    if (mod(i, 100) == 0) flush(10)  ! @write
  end do
  close(10)
  open(11, file='values', form='unformatted', status='replace')
  write(11) values
  rewind(11)
  read(11) values
  close(11)
end program
