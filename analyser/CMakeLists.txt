# The analyser is optional. It links the few parts of LLVM that it needs, so it starts in milliseconds and
# needs no LLVM where it runs.
find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config-21 llvm-config-20 llvm-config-19 llvm-config
  DOC "llvm-config of LLVM 19 or later, with static libraries, for the bounds of loops")
if(LLVM_CONFIG AND NOT CMAKE_CROSSCOMPILING)
  execute_process(COMMAND ${LLVM_CONFIG} --version OUTPUT_VARIABLE llvm_version OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND ${LLVM_CONFIG} --includedir OUTPUT_VARIABLE llvm_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND ${LLVM_CONFIG} --has-rtti OUTPUT_VARIABLE llvm_has_rtti OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND ${LLVM_CONFIG} --link-static --libfiles
      mca x86desc x86disassembler aarch64desc aarch64disassembler
    OUTPUT_VARIABLE llvm_libraries OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE llvm_status ERROR_QUIET)
endif()
if(NOT llvm_status EQUAL 0 OR llvm_version VERSION_LESS 19 OR NOT EXISTS ${llvm_headers}/llvm/MCA)
  message(STATUS "No LLVM 19 or later: the analyser is left out, and the bounds of loops will be unknown")
  return()
endif()
separate_arguments(llvm_libraries)

add_executable(ovcollect-analyser main.cc)
target_include_directories(ovcollect-analyser SYSTEM PRIVATE ${llvm_headers})
# All its time is spent inside LLVM, so optimising it would only lengthen the build.
target_compile_options(ovcollect-analyser PRIVATE -O0 $<$<NOT:$<BOOL:${llvm_has_rtti}>>:-fno-rtti>)
target_link_libraries(ovcollect-analyser PRIVATE ${llvm_libraries})
target_link_options(ovcollect-analyser PRIVATE -Wl,--gc-sections -s)
set_target_properties(ovcollect-analyser PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${OVCOLLECT_PRIVATE_DIRECTORY})
