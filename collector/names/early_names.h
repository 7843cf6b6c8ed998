// Names addresses while the job runs, so that its last process has few to wait for. Each batch is named by a
// child process, on one core: the debug information that it reads takes no memory between batches.
#pragma once

#include <map>

#include "collector/loops/in_child.h"
#include "symbols/resolve.h"

namespace ov::collector {

class EarlyNames {
 public:
  // Whether a batch is still being named. If it has ended, its names are taken.
  bool is_busy();
  // What failed once would fail again, so the rest is then left to the job's end.
  bool has_failed() const { return has_failed_; }
  // Starts on those of the requests' addresses, which are in order, that have no name yet.
  void start(std::vector<symbols::Request> requests);
  // Takes the names of a batch that ends within `patience`, and otherwise drops it.
  void finish(std::chrono::milliseconds patience);

  // A module has one entry for each batch.
  const std::vector<profile::ModuleNames>& names() const { return names_; }
  // In order.
  std::vector<std::uint64_t> named_in(const profile::Module& module) const;

 private:
  void take_batch();

  std::optional<ChildWork> batch_;
  std::vector<profile::ModuleNames> names_;
  std::map<std::string, std::vector<std::uint64_t>> named_;  // By each module's key.
  bool has_failed_ = false;
};

}  // namespace ov::collector
