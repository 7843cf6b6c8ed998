pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(decompressors REQUIRED IMPORTED_TARGET libdeflate liblzma libzstd)
find_package(zydis 4 REQUIRED)
find_package(Threads REQUIRED)

ov_library(symbols)
target_link_libraries(ov_symbols PRIVATE PkgConfig::elfutils PkgConfig::decompressors Zydis::Zydis Threads::Threads)
