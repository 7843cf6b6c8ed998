#pragma once

#include "base/python.h"

namespace ov::profile {

// A process's Python interpreter.
struct PythonStatus {
  PythonState state = PythonState::none;
  std::uint32_t version = 0;  // As PY_VERSION_HEX. 0 before 3.9, and only major and minor before 3.11.

  static void fields(auto& self, auto&& field) {
    field(1, self.state);
    field(2, self.version);
  }
  bool operator==(const PythonStatus&) const = default;
};

}  // namespace ov::profile
