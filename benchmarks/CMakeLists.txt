# The programs that scripts/benchmark runs. They land in benchmarks/ of the build folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
find_package(MPI REQUIRED COMPONENTS C)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)

add_executable(generate-experiment generate_main.cc)
target_link_libraries(generate-experiment PRIVATE ov_profile)
add_executable(simulate-long-run simulate_main.cc)
target_link_libraries(simulate-long-run PRIVATE ov_collector ov_sampler)
add_executable(register-cost register_cost_main.cc)
target_link_libraries(register-cost PRIVATE ov_sampler)

foreach(program file_calls page_faults full_node spawns calls mpi_calls empty_mpi named_regions pauses regions threads wander)
  add_executable(${program} programs/${program}.c)
  target_compile_options(${program} PRIVATE -g)
  target_link_libraries(${program} PRIVATE Threads::Threads)
endforeach()
target_link_libraries(file_calls PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(empty_mpi PRIVATE MPI::MPI_C)
target_link_libraries(mpi_calls PRIVATE MPI::MPI_C)
target_link_libraries(regions PRIVATE OpenMP::OpenMP_C)

# Without a build id, each copy of it counts as a library of its own.
add_library(plugin MODULE programs/plugin.c)
target_compile_options(plugin PRIVATE -g)
target_link_options(plugin PRIVATE LINKER:--build-id=none)

add_library(empty_handler MODULE programs/empty_handler.c)
target_link_libraries(empty_handler PRIVATE ${CMAKE_DL_LIBS})

add_custom_target(benchmarks DEPENDS empty_handler full_node spawns generate-experiment simulate-long-run calls mpi_calls empty_mpi named_regions pauses regions threads
  page_faults wander plugin ovcollect ovcollect_preload ovcollect-agent ovcollect-collector ovcollect-report ovcollect-merge)

add_dependencies(benchmarks file_calls register-cost)

find_program(CLANG clang)
if(CLANG)
  add_custom_command(OUTPUT regions-libomp DEPENDS programs/regions.c programs/timing.h
    COMMAND ${CLANG} -O2 -g -fopenmp=libomp ${CMAKE_CURRENT_SOURCE_DIR}/programs/regions.c -o regions-libomp)
  add_custom_target(regions_libomp DEPENDS regions-libomp)
  add_dependencies(benchmarks regions_libomp)
endif()
