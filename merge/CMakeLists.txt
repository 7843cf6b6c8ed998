find_package(MPI COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "No MPI: ovcollect-merge is left out")
  return()
endif()

add_executable(ovcollect-merge main.cc merge.cc)
target_compile_definitions(ovcollect-merge PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(ovcollect-merge PRIVATE ov_analysis MPI::MPI_C)
