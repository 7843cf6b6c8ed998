pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2)
find_library(PFM_LIBRARY NAMES libpfm.a pfm REQUIRED)
find_path(PFM_INCLUDE_DIR perfmon/pfmlib.h REQUIRED)
find_package(tsl-robin-map REQUIRED)

# The part that the ovcollect command links, which needs none of the libraries below.
add_library(ov_collector_control STATIC control.cc)
target_include_directories(ov_collector_control PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(ov_collector_control PRIVATE ov_job)

ov_library(collector)
get_target_property(sources ov_collector SOURCES)
list(FILTER sources EXCLUDE REGEX "/control\\.cc$")
set_target_properties(ov_collector PROPERTIES SOURCES "${sources}")
# libpfm4's copy of perf_event.h clashes with the kernel's.
set_source_files_properties(events/catalogue.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(ov_collector SYSTEM PRIVATE ${PFM_INCLUDE_DIR})
target_compile_definitions(ov_collector PRIVATE OVCOLLECT_VERSION="${PROJECT_VERSION}")
target_link_libraries(ov_collector PUBLIC ov_layout ov_profile tsl::robin_map PRIVATE ov_job ov_symbols PkgConfig::hwloc ${PFM_LIBRARY})

add_executable(ovcollect-collector main.cc)
target_link_libraries(ovcollect-collector PRIVATE ov_collector)
target_link_options(ovcollect-collector PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(ovcollect-collector PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${OVCOLLECT_PRIVATE_DIRECTORY})
