# Frames without a frame pointer are the ones worth testing.
set_source_files_properties(unit/sampler/unwinder_test.cc PROPERTIES COMPILE_OPTIONS "-O1;-fomit-frame-pointer")
target_link_libraries(sampler_test PRIVATE ${CMAKE_DL_LIBS})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_options(sampler_test PRIVATE -mbranch-protection=pac-ret)
endif()
