cmake_minimum_required(VERSION 3.21)
project(ovcollect VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "A sampling profiler for MPI+OpenMP programs")

option(OVCOLLECT_TESTS "Build the unit tests" OFF)
option(OVCOLLECT_BENCHMARKS "Build the benchmark programs" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

# The build tree has the shape of an installed tree, so that each part finds the others by a relative path.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(OVCOLLECT_PRIVATE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ovcollect)

find_package(PkgConfig REQUIRED)
include(cmake/targets.cmake)

set(folders job profile symbols sampler interposer collector analysis report launcher examples packaging)
if(OVCOLLECT_BENCHMARKS)
  list(APPEND folders benchmarks)
endif()
if(OVCOLLECT_TESTS)
  enable_testing()
  list(APPEND folders tests)
endif()
foreach(folder IN LISTS folders)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
