file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX kokkos/tool.cc$)
add_library(ovcollect_preload SHARED ${sources})
ov_freestanding(ovcollect_preload)
set_target_properties(ovcollect_preload PROPERTIES
  OUTPUT_NAME ovcollect
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map;${CMAKE_CURRENT_SOURCE_DIR}/thread_locals.ld")
target_link_libraries(ovcollect_preload PRIVATE ov_sampler ov_job ${CMAKE_DL_LIBS} pthread)
# With -z now, no call from a handler goes through the loader.
target_link_options(ovcollect_preload PRIVATE
  LINKER:-z,now LINKER:-z,nodelete LINKER:--as-needed LINKER:--no-undefined
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/thread_locals.ld)
set_source_files_properties(bytes.cc PROPERTIES COMPILE_OPTIONS -ffreestanding)
foreach(name ovcollect.h ovcollect.f90 ovcollect.py)
  configure_file(${name} ${PROJECT_BINARY_DIR}/include/${name} COPYONLY)
endforeach()

add_library(ovcollect-kokkos SHARED kokkos/tool.cc)
ov_freestanding(ovcollect-kokkos)
target_include_directories(ovcollect-kokkos PRIVATE ${PROJECT_SOURCE_DIR})
target_link_options(ovcollect-kokkos PRIVATE LINKER:--as-needed LINKER:--no-undefined)
add_dependencies(ovcollect_preload ovcollect-kokkos)
