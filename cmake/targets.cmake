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
  target_compile_options(${target} PRIVATE
    -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden -fvisibility-inlines-hidden
    -fasynchronous-unwind-tables -ftls-model=initial-exec -U_FORTIFY_SOURCE)
endfunction()
