add_library(ov_layout INTERFACE)
target_include_directories(ov_layout INTERFACE ${PROJECT_SOURCE_DIR})

ov_library(sampler)
ov_freestanding(ov_sampler)
