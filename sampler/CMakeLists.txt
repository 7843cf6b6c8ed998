# Only libunwind's headers are used here: the library is loaded at run time, out of the application's sight.
find_path(LIBUNWIND_INCLUDE_DIR libunwind-common.h REQUIRED)

add_library(ov_layout INTERFACE)
target_include_directories(ov_layout INTERFACE ${PROJECT_SOURCE_DIR})

ov_library(sampler)
ov_freestanding(ov_sampler)
target_include_directories(ov_sampler SYSTEM PRIVATE ${LIBUNWIND_INCLUDE_DIR})
