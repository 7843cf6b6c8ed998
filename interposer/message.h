// Our few messages from inside the application. They never land in a file of its own, and never raise a
// signal.
#pragma once

#include <initializer_list>
#include <string_view>

namespace ov::interposer {

void remember_standard_error();
// Whether descriptor 2 is still what it was when the process started.
bool can_print();
void print_warning(std::initializer_list<std::string_view> pieces);

}  // namespace ov::interposer
