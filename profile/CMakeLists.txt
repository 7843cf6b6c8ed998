pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

ov_library(profile)
target_include_directories(ov_profile SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(ov_profile PRIVATE PkgConfig::zstd)
