// Follows one process, from the moment it attaches until its last checkpoint.
#pragma once

#include "collector/binaries.h"
#include "collector/processes/process_tree.h"
#include "collector/recorder.h"
#include "collector/sources.h"

namespace ov::collector {

class ProcessMonitor {
 public:
  ProcessMonitor(int pid, int memory, Binaries& binaries);

  int pid() const { return pid_; }
  SharedView& view() { return view_; }
  const profile::Identity& identity() const { return identity_; }
  const Recorder& recorder() const { return recorder_; }
  const ProcessFolder& folder() const { return folder_; }
  const std::vector<profile::Module>& modules() const { return modules_; }
  MemoryRecorder& memory() { return recorder_.memory(); }
  Nanos start() const { return start_; }
  // A descriptor that is readable once the process is dead, or -1 on a kernel that has none.
  int death_notice() const { return death_notice_.get(); }

  bool has_config() const { return has_config_; }
  void send_config(const Sources& sources);

  // Empties the logs. Returns the share of the fullest one that was in use.
  double drain();
  // Also tells the binaries of every address that was sampled so far.
  void drain_addresses();
  // Also reads what the kernel knows of the process and its threads.
  void observe();
  // How the process has ended, if it has. `is_gone` says that the kernel no longer runs it.
  std::optional<profile::ProcessState> ending(bool is_gone) const;
  void end(profile::ProcessState state);

  // What happened since the last call, which is also added to total().
  profile::Process take_checkpoint();
  const profile::Process& total() const { return total_; }

  // Enters the process in the tree, and tells it that the collector has attached.
  void join(ProcessTree& tree, std::uint64_t rank_key);
  // Tells the tree of the children that the process has waited for since the last call.
  void report_children(ProcessTree& tree);
  // The process's CPU clock as last seen, and the part of it since sampling began.
  Nanos counted_clock() const { return clock_; }
  profile::Micros cpu() const { return micros_between(clock_at_start_, clock_); }
  // The kernel's total for its children, if it reported that as it ended.
  std::optional<Nanos> children_cpu() const;
  bool was_recording_at_end() const;

  // Lets an exiting process go on, or tells it how far we are.
  void set_exit_stage(sampler::ExitStage exit_stage);
  // False if the process has stopped waiting, or can't print.
  bool hand_over(const std::string& message);

 private:
  void observe_at(Nanos time, bool is_there);
  void hold_new_modules();
  void read_status(Nanos time);
  void read_clock(Nanos time, bool is_there);
  void count_unsampled_cpu();

  const int pid_;
  SharedView view_;
  const ProcessFolder folder_;
  Descriptor death_notice_;
  Binaries& binaries_;
  const Nanos start_;
  profile::Identity identity_;
  Recorder recorder_;
  Nanos clock_of_earlier_programs_ = 0;
  Nanos clock_at_start_ = 0;
  Nanos clock_ = 0;
  std::uint32_t children_taken_ = 0;
  bool has_config_ = false;
  bool is_zombie_ = false;
  profile::Status status_;
  std::vector<profile::Module> modules_;
  profile::Process total_;
};

}  // namespace ov::collector
