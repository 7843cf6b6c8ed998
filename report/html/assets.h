// The files of page/, which embed.cmake turns into these.
#pragma once

#include <string_view>

namespace ov::report::html {

extern const std::string_view page_style;
extern const std::string_view page_script;
extern const std::string_view page_script_sha256;  // In hexadecimal.

}  // namespace ov::report::html
