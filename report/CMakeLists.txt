find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)
find_package(absl REQUIRED)

ov_library(report)
target_include_directories(ov_report SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(ov_report PUBLIC ov_analysis fmt::fmt PRIVATE ZLIB::ZLIB absl::strings)

file(GLOB_RECURSE page CONFIGURE_DEPENDS html/page/*.js html/page/*.css)
add_custom_command(OUTPUT html_assets.cc DEPENDS html/embed.cmake ${page}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=html_assets.cc -P ${CMAKE_CURRENT_SOURCE_DIR}/html/embed.cmake)
target_sources(ov_report PRIVATE html_assets.cc)
set_source_files_properties(html_assets.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
