pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)
find_package(Threads REQUIRED)

ov_library(symbols)
target_link_libraries(ov_symbols PRIVATE PkgConfig::libdw Threads::Threads)
