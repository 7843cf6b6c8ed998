find_package(ZLIB REQUIRED)
target_link_libraries(report_test PRIVATE ZLIB::ZLIB)
