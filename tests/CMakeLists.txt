# Each folder under unit/ tests the library of the same name, and is one program.
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_custom_target(unit_tests)
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(suite IN LISTS suites)
  file(GLOB sources CONFIGURE_DEPENDS unit/${suite}/*.cc)
  add_executable(${suite}_test ${sources})
  target_link_libraries(${suite}_test PRIVATE ov_${suite} GTest::gmock GTest::gtest_main rapidcheck)
  target_compile_options(${suite}_test PRIVATE -O0)
  target_compile_definitions(${suite}_test PRIVATE OVCOLLECT_TESTS_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")
  set_target_properties(${suite}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  include(unit/${suite}/extra.cmake OPTIONAL)
  add_dependencies(unit_tests ${suite}_test)
  add_test(NAME ${suite} COMMAND ${suite}_test)
  set_tests_properties(${suite} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()
# The longest suite starts first, so that no core is left idle at the end.
set_tests_properties(symbols PROPERTIES COST 1000)

# Linked only by scripts/fuzz, which needs clang. Here it is kept compiling.
add_library(fuzz_readers OBJECT fuzz/readers.cc)
target_link_libraries(fuzz_readers PRIVATE ov_profile)

add_executable(made-up-job support/made_up_job_main.cc)
target_link_libraries(made-up-job PRIVATE ov_profile)
set_target_properties(made-up-job PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
