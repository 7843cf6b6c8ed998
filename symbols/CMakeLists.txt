pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(decompressors REQUIRED IMPORTED_TARGET libdeflate liblzma libzstd)
find_package(zydis 4 REQUIRED)
find_package(Threads REQUIRED)
find_path(LIBIBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)
find_library(LIBIBERTY_LIBRARY iberty REQUIRED)

ov_library(symbols)
target_include_directories(ov_symbols SYSTEM PRIVATE ${LIBIBERTY_INCLUDE_DIR})
target_link_libraries(ov_symbols PRIVATE
  PkgConfig::elfutils PkgConfig::decompressors Zydis::Zydis Threads::Threads ${LIBIBERTY_LIBRARY})
