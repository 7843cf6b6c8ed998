// The time of each function, call and line together with all that it calls.
#pragma once

#include "analysis/steps.h"

namespace ov::analysis {

// Adds a subtree's time to a key unless a caller already has: recursion counts once.
template <class Key>
class WithCallees {
 public:
  void enter(const Key& key, Micros time) {
    Entry& entry = entries[key];
    if (entry.depth++ == 0) entry.time += time;
    open_.push_back(&entry);
  }
  void end_frame() { open_.push_back(nullptr); }
  void leave_frame() {
    for (open_.pop_back(); !open_.empty() && open_.back(); open_.pop_back()) --open_.back()->depth;
  }

  struct Entry {
    Micros time = 0;
    std::uint32_t depth = 0;
  };
  std::map<Key, Entry> entries;

 private:
  std::vector<Entry*> open_;
};

using LineKey = std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>;  // Function, file and line.

struct CallTimes {
  WithCallees<std::uint32_t> functions;
  WithCallees<std::pair<std::uint32_t, std::uint32_t>> calls;  // Callee and caller.
  WithCallees<LineKey> lines;
};

// Its keys refer to the code table.
CallTimes time_calls(const ProfileAggregate& aggregate, const Job& job, Clock clock);

}  // namespace ov::analysis
