# cmake -DOUTPUT=assets.cc -P embed.cmake joins the style sheets, and the JavaScript modules, of page/.
# A page on file:// cannot import, so the modules share one scope: their top-level names must differ, and only
# main.js, which comes last, may run another module's code as it loads.
set(page ${CMAKE_CURRENT_LIST_DIR}/page)

function(join variable)
  foreach(path IN LISTS ARGN)
    file(READ ${path} text)
    string(APPEND joined "\n${text}")
  endforeach()
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

file(GLOB sheets ${page}/styles/*.css)
join(style ${sheets})

file(GLOB_RECURSE modules ${page}/*.js)
list(REMOVE_ITEM modules ${page}/main.js)
join(script ${modules} ${page}/main.js)
string(REGEX REPLACE "\nimport [^;]*;" "" script "${script}")
string(REPLACE "\nexport " "\n" script "${script}")
string(SHA256 digest "${script}")

file(WRITE ${OUTPUT} "#include \"report/html/assets.h\"

namespace ov::report::html {
const std::string_view page_style = R\"asset(${style})asset\";
const std::string_view page_script = R\"asset(${script})asset\";
const std::string_view page_script_sha256 = \"${digest}\";
}
")
