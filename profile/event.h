#pragma once

#include <string>

#include "profile/schema.h"

namespace ov::profile {

// What an event's count stands for in derived figures.
enum class EventRole : std::uint8_t { other, cycles, instructions, flops };

// An event that was asked for beside time.
struct Event {
  std::string name;
  std::uint64_t period = 0;
  bool counted = false;  // False where the host could not count it: its figures are unknown.
  EventRole role = EventRole::other;
  double weight = 1;  // For EventRole::flops: the floating-point operations in one count.

  static void fields(auto& self, auto&& field) {
    field(1, self.name);
    field(2, self.period);
    field(3, self.counted);
    field(4, self.role);
    field(5, self.weight);
  }
  bool operator==(const Event&) const = default;
};

}  // namespace ov::profile
