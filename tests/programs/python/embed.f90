! A Fortran program that runs Python, through run_script in embed.cc.
program simulation
  implicit none
  interface
    integer function run_script() bind(c)
    end function
  end interface
  if (run_script() /= 0) error stop
  if (run_script() /= 0) error stop
end program
