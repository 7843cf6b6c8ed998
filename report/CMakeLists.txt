find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)

ov_library(report)
target_include_directories(ov_report SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(ov_report PUBLIC ov_analysis fmt::fmt PRIVATE ZLIB::ZLIB)
