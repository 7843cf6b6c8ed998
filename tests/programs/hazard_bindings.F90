! Rank 1 waits in MPI_Barrier while rank 0 works. BINDING is 77 for mpif.h, 90 for mpi, or 2008 for mpi_f08.
subroutine work(seconds)
  real :: seconds, start, now
  real, volatile :: x
  integer :: i
  call cpu_time(start)
  now = start
  do while (now < start + seconds)
    do i = 1, 10000000  ! Several milliseconds: reading the clock often can hide a thread from the timer.
      x = i
    end do
    call cpu_time(now)
  end do
end subroutine

program bindings
#if BINDING == 90
  use mpi
#elif BINDING == 2008
  use mpi_f08
#else
  include 'mpif.h'
#endif
  integer :: rank, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Pcontrol(0)
  call work(0.1)
  call MPI_Pcontrol(1)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (rank == 0) call work(0.15)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (rank == 0) print '(a)', 'done'
  call MPI_Finalize(error)
end program
