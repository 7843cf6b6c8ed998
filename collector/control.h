// What the ovcollect command asks of the collector on its own host.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace ov::collector {

struct Flushed {
  bool complete = true;  // False if the collector did not answer in time.
  bool gave_up = false;  // It was stopped, or could not go on. A process has said why, or `warnings` do.
  std::vector<std::string> warnings;  // Those that no process of the job has printed.
};

// Returns once this host's collector for the job has written all that it has: ended processes whole, with
// their names, and running ones (a daemon that the job left) up to now. Returns at once if there is no
// collector. `folder` is as the job has it in OVCOLLECT_XP.
Flushed flush(std::uint64_t job, const std::string& folder, std::chrono::milliseconds timeout);

}  // namespace ov::collector
