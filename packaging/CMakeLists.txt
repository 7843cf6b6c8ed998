# The installed tree has the shape of the build tree, and holds no path of its own, so it can be moved. For that
# reason the folder is always lib/, never lib64/.
install(TARGETS ovcollect RUNTIME DESTINATION bin)
if(TARGET ovcollect-merge)
  install(TARGETS ovcollect-merge RUNTIME DESTINATION bin)
endif()
install(TARGETS ovcollect_preload ovcollect-kokkos LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ DESTINATION include)
ov_private_programs(programs ${PROJECT_SOURCE_DIR})
install(TARGETS ${programs} RUNTIME DESTINATION lib/ovcollect)

install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME ovcollect)
install(FILES completion.zsh DESTINATION share/zsh/site-functions RENAME _ovcollect)
configure_file(modulefile.in modulefile @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/modulefile DESTINATION share/modulefiles/ovcollect RENAME ${PROJECT_VERSION})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/ovcollect)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/ovcollect)

# The man pages are made from what the programs print, so a cross build has none.
if(NOT CMAKE_CROSSCOMPILING)
  set(pages ${CMAKE_CURRENT_BINARY_DIR}/man1)
  add_custom_command(OUTPUT ${pages}/ovcollect.1 DEPENDS man_pages.cmake ovcollect ${programs}
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:ovcollect> -DVERSION=${PROJECT_VERSION} -DFOLDER=${pages}
      -P ${CMAKE_CURRENT_SOURCE_DIR}/man_pages.cmake)
  add_custom_target(man_pages ALL DEPENDS ${pages}/ovcollect.1)
  install(DIRECTORY ${pages} DESTINATION share/man)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The ovcollect developers")
set(CPACK_PACKAGE_DESCRIPTION "It samples every thread of an unmodified job, and reports where the time went.")
set(CPACK_PACKAGE_FILE_NAME ovcollect-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/finish_package.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
