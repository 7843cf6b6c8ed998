# The findings are tested together with their wording.
target_link_libraries(analysis_test PRIVATE ov_report)
