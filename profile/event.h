#pragma once

#include <string>

#include "profile/schema.h"

namespace ov::profile {

// An event that was asked for beside time.
struct Event {
  std::string name;
  std::uint64_t period = 0;
  bool counted = false;  // False where the host could not count it: its figures are unknown.

  static void fields(auto& self, auto&& field) {
    field(1, self.name);
    field(2, self.period);
    field(3, self.counted);
  }
  bool operator==(const Event&) const = default;
};

}  // namespace ov::profile
