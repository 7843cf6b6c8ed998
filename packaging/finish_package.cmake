# CPack runs this on the staged tree, just before it packs it.
cmake_policy(VERSION 3.21)
set(root ${CPACK_TEMPORARY_DIRECTORY})

# It is bound to the MPI that it was built with, which is seldom the cluster's.
file(REMOVE ${root}/bin/ovcollect-merge ${root}/usr/bin/ovcollect-merge)

if(CPACK_GENERATOR STREQUAL DEB)
  file(RENAME ${root}/usr/share/zsh/site-functions ${root}/usr/share/zsh/vendor-completions)
  file(RENAME ${root}/usr/share/doc/ovcollect/LICENSE ${root}/usr/share/doc/ovcollect/copyright)
  return()
endif()

# The tarball carries every library but glibc's. Only our own files name their folder, so an application never
# searches it. They do so by RPATH, which unlike RUNPATH comes before a job's LD_LIBRARY_PATH.
find_program(patchelf patchelf)
if(NOT patchelf)
  message(FATAL_ERROR "The tarball needs patchelf. Install it, or make only the .deb, with cpack -G DEB")
endif()
function(search_in folder)
  foreach(file IN LISTS ARGN)
    execute_process(COMMAND ${patchelf} --force-rpath --set-rpath ${folder} ${file} COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
endfunction()

file(GLOB programs ${root}/bin/* ${root}/lib/ovcollect/*)
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|mvec|dl|pthread|rt|util|resolv)\\.so")

set(bundled ${root}/lib/ovcollect/bundled)
file(MAKE_DIRECTORY ${bundled})
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${bundled}/${name})
  search_in($ORIGIN ${bundled}/${name})
endforeach()
foreach(program IN LISTS programs)
  execute_process(COMMAND ${patchelf} --print-needed ${program} OUTPUT_VARIABLE needed)
  string(REGEX REPLACE "(ld-linux|lib[cm]\\.so)[^\n]*\n" "" needed "${needed}")
  # A search path that is of no use would still be searched by every rank, on a shared file system.
  if(needed)
    cmake_path(GET program PARENT_PATH folder)
    cmake_path(RELATIVE_PATH bundled BASE_DIRECTORY ${folder} OUTPUT_VARIABLE relative)
    search_in($ORIGIN/${relative} ${program})
  endif()
endforeach()
