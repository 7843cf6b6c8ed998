// This collector's part of the experiment folder. Nothing is made there until there is something to keep.
//
// A write that fails is not the end: the disk may be full only for a moment. The caller keeps the data and
// tries again. Only the loss of the folder itself, when it is removed or another job takes it, throws
// profile::Error.
#pragma once

#include <future>
#include <set>

#include "collector/process_monitor.h"
#include "profile/file.h"
#include "profile/now/now.h"

namespace ov::collector {

// The slowest instance of each of our phases.
class Timings {
 public:
  void note(profile::TimingId id, Nanos time);
  const std::vector<profile::Timing>& all() const { return timings_; }

 private:
  std::vector<profile::Timing> timings_;
};

// The file of one process or group, which exists from its first write.
class ProfileFile {
 public:
  explicit ProfileFile(std::string name) : name_(std::move(name)) {}

  // Whether it lacks anything that it has been given, or has never been written.
  bool is_behind() const { return is_behind_; }
  // Whether its checkpoints are larger than its snapshot.
  bool is_outgrown() const { return file_ && file_->outgrown(); }

 private:
  friend class Output;

  std::string name_;
  std::optional<profile::ProcessFile> file_;
  bool is_behind_ = true;
};

class Output {
 public:
  // The job's first process on this host says where the experiment is.
  explicit Output(ProcessMonitor& first);

  // Starts reading the topology in the background.
  void prepare();
  bool has_files() const { return !host_folder_.empty(); }
  // Whether the report is likely to find this binary, if it has to read the names itself.
  bool can_report_reach(const std::string& binary) const;

  static ProfileFile file_for(const ProcessMonitor& monitor);
  // Tells this collector's files from those of the host's other collectors.
  std::string unique_suffix() const;

  // For a process that is still running. Appends `changes`, unless the file is behind or `must_rewrite`.
  void write_changes(ProfileFile& file, const profile::Process& changes, const profile::Process& total,
                     bool must_rewrite);
  // Also closes the file.
  void write_whole(ProfileFile& file, const profile::Process& total);
  // Removes the files if the record is empty. A failure is passed over, since the next write makes up for it.
  void write_now(profile::Now now);
  // Writes the names, timings and warnings, if any profile has changed since the last time.
  void write_collection(const Binaries& binaries, const std::vector<std::string>& warnings);
  bool is_collection_behind() const { return is_collection_behind_; }

  // To call after each round of writes. If another job has taken the folder, removes the files made since the
  // last call, and throws.
  void confirm_owner();

  // Why the last round of writes failed, or empty. Call begin_round() before a round that retries all of
  // them.
  const std::string& failure() const { return failure_; }
  Nanos failing_since() const { return failing_since_; }
  void begin_round();

  // The CPU time of the processes that ours started in containers, which have collectors of their own.
  profile::Micros cpu_of_nested_collectors() const;

  // Something the user must be told, if the folder is not the one that they named.
  std::string take_notice() { return std::exchange(notice_, {}); }

  Timings timings;

 private:
  template <class Write>
  bool try_to(Write write);
  void claim();
  void open();

  const Nanos start_ = now();
  std::filesystem::path folder_;
  std::filesystem::path host_folder_;
  std::string host_;
  std::vector<profile::Variable> first_environment_;
  profile::Manifest manifest_;
  bool replace_;
  bool is_claimed_ = false;
  bool is_collection_behind_ = false;
  std::string notice_;
  std::string failure_;
  Nanos failing_since_ = 0;
  std::optional<profile::NowFiles> now_files_;
  std::set<std::filesystem::path> own_files_;
  std::vector<std::filesystem::path> unconfirmed_;
  std::shared_future<std::pair<profile::Topology, Nanos>> topology_;
};

}  // namespace ov::collector
