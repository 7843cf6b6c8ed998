ov_library(collect)
target_compile_definitions(ov_collect PUBLIC OVCOLLECT_VERSION="${PROJECT_VERSION}")
target_link_libraries(ov_collect PUBLIC ov_collector_control ov_job ov_profile)
