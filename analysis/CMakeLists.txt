find_package(fmt REQUIRED)
find_package(absl REQUIRED)
find_package(TBB REQUIRED)

ov_library(analysis)
target_link_libraries(ov_analysis PUBLIC ov_profile PRIVATE ov_symbols fmt::fmt absl::flat_hash_map TBB::tbb)
