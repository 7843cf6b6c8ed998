! The calls of ovcollect.h, for Fortran 2003 and later. Compile this file with the program, and `use ovcollect`.
!
! There is no library to link. Each routine makes a call of libc's that only the profiler gives a meaning to, so
! without it the program runs as before.
module ovcollect
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: ovcollect_begin, ovcollect_end, ovcollect_pause, ovcollect_resume

  integer(c_int), parameter :: pause_request = -20310, resume_request = -20311
  integer(c_int), parameter :: find_begin = -20312, find_end = -20313, pipe_buf = 5
  ! The addresses of the profiler's functions: 0 until asked for, and -1 without the profiler.
  integer(c_long), save :: begin_address = 0, end_address = 0

  interface
    function fsync(descriptor) bind(c)
      import :: c_int
      integer(c_int), value :: descriptor
      integer(c_int) :: fsync
    end function
    function fpathconf(descriptor, name) bind(c)
      import :: c_int, c_long
      integer(c_int), value :: descriptor, name
      integer(c_long) :: fpathconf
    end function
  end interface

  abstract interface
    subroutine marker(name, length) bind(c)
      import :: c_char, c_size_t
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end subroutine
  end interface

contains

  ! Begin and end a named region of the calling thread. Trailing blanks are no part of the name.
  recursive subroutine ovcollect_begin(name)
    character(len=*), intent(in) :: name
    if (begin_address /= -1) call mark(find_begin, begin_address, name)
  end subroutine

  recursive subroutine ovcollect_end(name)
    character(len=*), intent(in) :: name
    if (end_address /= -1) call mark(find_end, end_address, name)
  end subroutine

  recursive subroutine ovcollect_pause()
    if (fsync(pause_request) /= 0) return
  end subroutine

  recursive subroutine ovcollect_resume()
    if (fsync(resume_request) /= 0) return
  end subroutine

  recursive subroutine mark(request, address, name)
    integer(c_int), intent(in) :: request
    integer(c_long), intent(inout) :: address
    character(len=*), intent(in) :: name
    procedure(marker), pointer :: routine
    if (address == 0) address = fpathconf(request, pipe_buf)
    if (address == -1) return
    call c_f_procpointer(transfer(address, c_null_funptr), routine)
    call routine(name, int(len_trim(name), c_size_t))
  end subroutine
end module
