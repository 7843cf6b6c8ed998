! Loops whose nesting and lines are known. A comment that starts with @ names its line for the tests.
module grid
  implicit none
contains
  subroutine relax(n, u, f)
    integer, intent(in) :: n
    real(8), intent(inout) :: u(n, n, n)
    real(8), intent(in) :: f(n, n, n)
    integer :: i, j, k
    do k = 1, n  ! @relax_k
      call note(n)
      do j = 1, n  ! @relax_j
        call note(n)
        do i = 1, n  ! @relax_i
          u(i, j, k) = u(i, j, k) * 0.5d0 + f(i, j, k)  ! @relax_body
        end do
      end do
    end do
  end subroutine
end module

subroutine x_solve(n, u)
  integer :: n, i
  real(8) :: u(n)
  call note(n)  ! @solve_start
  !$omp parallel do  ! @solve_pragma
  do i = 1, n
    u(i) = u(i) * 3  ! @solve_body
  end do
end subroutine

subroutine init_mp_grid(n)
  integer :: n
  call note(n)
  entry again(n)
  call note(n)
  !$omp parallel  ! @entry_pragma
  call note(2)  ! @entry_region
  !$omp end parallel
end subroutine

program heat
  integer :: i
  !$omp parallel  ! @heat_pragma
  call note(1)  ! @heat_body
  !$omp end parallel
end program
