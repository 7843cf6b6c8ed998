// Follows one process, from the moment it attaches until its last checkpoint.
#pragma once

#include "collector/binaries.h"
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
  Nanos start() const { return start_; }
  // A descriptor that is readable once the process is dead, or -1 on a kernel that has none.
  int death_notice() const { return death_notice_.get(); }

  bool has_config() const { return has_config_; }
  void send_config(const Sources& sources);

  // Empties the logs. Returns the share of the fullest one that was in use.
  double drain();
  // Also reads what the kernel knows of the process and its threads.
  void observe();
  // How the process has ended, if it has. `is_gone` says that the kernel no longer runs it.
  std::optional<profile::ProcessState> ending(bool is_gone) const;
  void end(profile::ProcessState state);

  // What happened since the last call, which is also added to total().
  profile::Process take_checkpoint();
  const profile::Process& total() const { return total_; }

  // Lets an exiting process go on, or tells it how far we are.
  void set_exit_stage(sampler::ExitStage exit_stage, const std::string& message = "");

 private:
  void observe_at(Nanos time, bool is_there);
  void hold_new_modules();
  void read_status(Nanos time);

  const int pid_;
  SharedView view_;
  const ProcessFolder folder_;
  Descriptor death_notice_;
  Binaries& binaries_;
  const Nanos start_;
  profile::Identity identity_;
  Recorder recorder_;
  bool has_config_ = false;
  bool is_zombie_ = false;
  profile::Status status_;
  std::vector<profile::Module> modules_;
  profile::Process total_;
};

}  // namespace ov::collector
