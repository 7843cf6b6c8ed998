// Keeps the record of where all of this collector's threads are. It is small and is written in place, so
// unlike the checkpoints it stays as fresh after hours as at the start.
#pragma once

#include <list>

#include "collector/now/process_watch.h"

namespace ov::collector {

class HostWatch {
 public:
  // A look is due at each multiple of this, when the logs are drained anyway.
  static constexpr Nanos interval = 800 * millisecond;

  Nanos next_look() const { return next_look_; }
  void look(const std::vector<ProcessMonitor*>& running);
  // Before the monitor goes. A process stays in the record if it was killed, or exited from inside a call.
  void end(ProcessMonitor& monitor, profile::ProcessState state);

  // Whether record() has changed since the last call.
  bool take_change() { return std::exchange(has_changed_, false); }
  profile::Now record() const;

 private:
  std::map<ProcessMonitor*, std::unique_ptr<ProcessWatch>> running_;
  std::list<std::pair<profile::NowProcess, profile::Process>> ended_;  // Each with its code.
  Nanos next_look_ = 0;
  bool has_changed_ = false;
};

}  // namespace ov::collector
