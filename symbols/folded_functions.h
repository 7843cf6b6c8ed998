// Several symbols can start at one address for two reasons. Mostly they are aliases, such as `read` and
// `__libc_read`, and one name is enough. But a linker that folds identical code (--icf) also leaves distinct
// functions there. No sample can tell which of those ran, so the code is named after all of them.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace ov::symbols {

// One readable name for each distinct function among these, which are readable names for one address. Of
// aliases, the first stays.
std::vector<std::string> distinct_functions(std::span<const std::string> names);

// `a or b`, or `a or b or c or 5 more`.
std::string folded_name(std::span<const std::string> names);

}  // namespace ov::symbols
