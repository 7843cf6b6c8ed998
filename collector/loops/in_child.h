// Runs work that might crash in a copy of the collector, which then loses only that work.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "base/descriptor.h"

namespace ov::collector {

// Work that goes on beside the caller's. The caller must have no other thread when it starts.
class ChildWork {
 public:
  ChildWork(const std::function<std::string()>& work, unsigned cpu_seconds);
  ChildWork(const ChildWork&) = delete;
  // Kills a child that is still at work.
  ~ChildWork();

  bool has_started() const { return child_ > 0; }
  bool ends_within(std::chrono::milliseconds time) const;
  // Waits for the work's result. Empty if no process could be made, or if the child crashed, threw, or used
  // over `cpu_seconds`.
  std::optional<std::string> answer();

 private:
  pid_t child_ = -1;
  Descriptor from_child_;
};

// The answer of a ChildWork. Where no process can be made, the work runs in this one.
std::optional<std::string> run_in_child(const std::function<std::string()>& work, unsigned cpu_seconds);

}  // namespace ov::collector
