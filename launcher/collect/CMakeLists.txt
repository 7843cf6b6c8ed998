ov_library(collect)
target_compile_definitions(ov_collect PUBLIC OVCOLLECT_VERSION="${PROJECT_VERSION}")
target_link_libraries(ov_collect PUBLIC ov_collector_control ov_job ov_profile)
target_compile_definitions(ov_collect PRIVATE OVCOLLECT_BUILT_COMMAND="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ovcollect"
                                              OVCOLLECT_INSTALLED_COMMAND="${CMAKE_INSTALL_PREFIX}/bin/ovcollect")
