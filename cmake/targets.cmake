# ov_library(NAME) makes the static library ov_NAME from every source under the current folder.
# A main.cc, or a file that ends in _main.cc, is a program and stays out.
function(ov_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "[/_]main\\.cc$")
  add_library(ov_${name} STATIC ${sources})
  target_include_directories(ov_${name} PUBLIC ${PROJECT_SOURCE_DIR})
endfunction()

# For code that runs inside the application: it needs no C++ run-time library and exports nothing by accident.
function(ov_freestanding target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  target_compile_options(${target} PRIVATE
    -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden -fvisibility-inlines-hidden
    -fasynchronous-unwind-tables -ftls-model=initial-exec -U_FORTIFY_SOURCE)
endfunction()

# The programs, defined in FOLDER or below, that are built into lib/ovcollect.
function(ov_private_programs result folder)
  set(found "")
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(place ${target} RUNTIME_OUTPUT_DIRECTORY)
    if(place STREQUAL OVCOLLECT_PRIVATE_DIRECTORY)
      list(APPEND found ${target})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    ov_private_programs(more ${child})
    list(APPEND found ${more})
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()
