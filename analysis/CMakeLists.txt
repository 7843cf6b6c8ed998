find_package(fmt REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(Threads REQUIRED)

ov_library(analysis)
set_source_files_properties(read/merged.cc PROPERTIES COMPILE_DEFINITIONS OVCOLLECT_VERSION="${PROJECT_VERSION}")
target_link_libraries(ov_analysis PUBLIC ov_profile tsl::robin_map Threads::Threads PRIVATE ov_symbols fmt::fmt)
