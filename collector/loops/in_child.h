// Runs work that might crash in a copy of the collector, which then loses only that work.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace ov::collector {

// Empty if the child crashed, threw, or used over `cpu_seconds`. Where no process can be made, the work runs
// in this one. The caller must have no other thread.
std::optional<std::string> run_in_child(const std::function<std::string()>& work, unsigned cpu_seconds);

}  // namespace ov::collector
