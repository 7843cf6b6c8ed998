// This collector's part of the experiment folder. Nothing is made there until there is something to keep.
#pragma once

#include <future>

#include "collector/process_monitor.h"
#include "profile/file.h"

namespace ov::collector {

// The slowest instance of each of our phases.
class Timings {
 public:
  void note(profile::TimingId id, Nanos time);
  const std::vector<profile::Timing>& all() const { return timings_; }

 private:
  std::vector<profile::Timing> timings_;
};

// Calls that write throw profile::Error.
class Output {
 public:
  // The job's first process on this host says where the experiment is.
  explicit Output(ProcessMonitor& first);

  // Starts reading the topology in the background.
  void prepare();
  bool has_files() const { return !host_folder_.empty(); }

  // Where a process's file goes. Makes the folders, the first time.
  std::filesystem::path process_path(const ProcessMonitor& monitor);
  // To call before any file is created: another job may have replaced the experiment.
  // An answer up to `max_age` old will do.
  void check_owner(Nanos max_age = 100 * millisecond);
  void write_collection(const Binaries& binaries, std::vector<std::string> warnings);

  // Something the user must be told, if the folder is not the one that they named.
  std::string take_notice() { return std::exchange(notice_, {}); }

  Timings timings;

 private:
  void open();

  const Nanos start_ = now();
  std::filesystem::path folder_;
  std::filesystem::path host_folder_;
  std::string host_;
  profile::Manifest manifest_;
  bool replace_;
  Nanos owner_checked_ = 0;
  std::string notice_;
  std::future<std::pair<profile::Topology, Nanos>> topology_;
};

}  // namespace ov::collector
