#pragma once

#include <algorithm>
#include <string_view>

namespace ov {

// Whether a source file is a header of the system or of a compiler, wherever that is installed. Code inlined
// from one is shown at the user's line that calls it. The rest of /usr, such as /usr/src/app, may be the
// user's.
inline bool is_system_header(std::string_view path) {
  constexpr std::string_view starts[] = {"/usr/local/include/", "/usr/lib/", "/usr/lib64/"};
  // /usr/include may be that of a sysroot.
  constexpr std::string_view parts[] = {"/usr/include/", "/include/c++/", "/lib/gcc/",
                                        "/lib64/gcc/",   "/lib/clang/",   "/lib64/clang/"};
  return std::ranges::any_of(starts, [&](std::string_view start) { return path.starts_with(start); }) ||
         std::ranges::any_of(parts, [&](std::string_view part) { return path.find(part) != path.npos; });
}

}  // namespace ov
