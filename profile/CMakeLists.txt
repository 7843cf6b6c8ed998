find_library(ZSTD_LIBRARY NAMES libzstd.a zstd REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

ov_library(profile)
target_include_directories(ov_profile SYSTEM
  PUBLIC ${PROTOZERO_INCLUDE_DIR} PRIVATE ${ZSTD_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(ov_profile PRIVATE ${ZSTD_LIBRARY})
