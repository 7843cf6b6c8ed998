! BINDING is 77 for mpif.h, 90 for mpi, or 2008 for mpi_f08.
program bindings
#if BINDING == 90
  use mpi
#elif BINDING == 2008
  use mpi_f08
#else
  include 'mpif.h'
#endif
  integer :: step, e, a(10), b(10)
  a = 1
  call MPI_Init(e)
  do step = 1, 5
    call MPI_Sendrecv(a, 3, MPI_INTEGER, 0, 0, b, 3, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)  ! @few
    call MPI_Sendrecv(a, 10, MPI_INTEGER, 0, 0, b, 10, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)  ! @all
  end do
  call MPI_Finalize(e)
end program
