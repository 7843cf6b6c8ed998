# collect/ is all that runs before and around a job. The rest of this folder reads experiments, and is linked into
# a second program, so that the libraries it needs are never loaded on the way to a job.
add_subdirectory(collect)

# Loading libstdc++ takes longer than all else that these two do. Where it has no static form, they use the shared.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" OVCOLLECT_STATIC_LIBSTDCXX)
function(ov_light_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ov_collect)
  target_link_options(${name} PRIVATE LINKER:--gc-sections LINKER:--as-needed)
  if(OVCOLLECT_STATIC_LIBSTDCXX)
    target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc)
  endif()
endfunction()

ov_light_program(ovcollect main.cc)
ov_light_program(ovcollect-agent agent_main.cc)
set_target_properties(ovcollect-agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${OVCOLLECT_PRIVATE_DIRECTORY})

find_package(CLI11 REQUIRED)
ov_library(launcher)
get_target_property(sources ov_launcher SOURCES)
list(FILTER sources EXCLUDE REGEX "/collect/[^/]*$")
set_target_properties(ov_launcher PROPERTIES SOURCES "${sources}")
target_link_libraries(ov_launcher PUBLIC ov_collect ov_report ov_analysis ov_collector CLI11::CLI11)

add_executable(ovcollect-report report_main.cc)
target_link_libraries(ovcollect-report PRIVATE ov_launcher)
set_target_properties(ovcollect-report PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${OVCOLLECT_PRIVATE_DIRECTORY})
