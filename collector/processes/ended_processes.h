// What becomes of a process's profile once the process has ended.
//
// A rank has a file of its own, as does a process that has samples and is not short. Other processes, and
// brief runs of one program past the 32nd, are added up by program (docs/accounting.md has the rules).
// Either way, time may still be added after the end: the exit itself takes CPU time, and the ProcessTree
// finds it. Whatever can't be written is kept and tried again.
#pragma once

#include <list>

#include "collector/output.h"
#include "collector/processes/process_tree.h"
#include "collector/processes/program_group.h"

namespace ov::collector {

class EndedProcesses {
 public:
  EndedProcesses(ProcessTree& tree, Binaries& binaries) : tree_(tree), binaries_(binaries) {}

  // Whether a process that is no rank, and has no file yet, should have one rather than join a group.
  bool deserves_file(const ProcessMonitor& monitor);
  // `file` is empty for a process that is to join its program's group.
  void add(const ProcessMonitor& monitor, std::optional<ProfileFile> file);

  // Reads the clocks of the processes that are still exiting.
  void read_clocks();
  bool has_exiting() const { return !exiting_.empty(); }

  // Writes what has changed enough to matter. `running_cpu` is that of the processes that have not ended.
  // `is_final` says that there may be no later chance.
  void save(Output& output, profile::Micros running_cpu, bool is_final);
  // Whether a final save is likely to write a group.
  bool has_groups_to_save() const;

 private:
  struct OwnFile {
    int pid = 0;
    ProfileFile file;
    profile::Process profile;
    profile::Micros saved_exit_cpu = 0;
  };
  struct Exiting {
    int pid = 0;
    Nanos clock = 0;
    int unchanged_readings = 0;
  };
  struct Group {
    ProgramGroup sum;
    std::optional<ProfileFile> file;
    profile::Micros saved_time = 0;
    std::uint64_t saved_io_calls = 0;
  };
  // The executable, the world and the rank.
  using GroupKey = std::tuple<std::string, std::uint64_t, std::optional<std::uint32_t>>;

  void save_own_files(Output& output);
  void save_group(Output& output, Group& group, profile::Micros job_cpu, bool is_final);
  void save_remainders(Output& output, profile::Micros job_cpu);
  bool matters(const ProgramGroup& group, profile::Micros job_cpu) const;

  ProcessTree& tree_;
  Binaries& binaries_;
  const Nanos start_ = now();
  std::list<std::shared_ptr<OwnFile>> own_files_;  // Until they are saved, and their processes are gone.
  std::vector<Exiting> exiting_;
  std::map<std::string, int> files_by_program_;
  std::map<GroupKey, Group> groups_;
  std::size_t group_files_ = 0;
  Group other_programs_, unsampled_;
  profile::Identity first_identity_;
  profile::Micros ended_cpu_ = 0;
  profile::Micros grouped_cpu_ = 0;
  bool has_grouped_io_ = false;
  Nanos next_group_save_ = 0;
};

}  // namespace ov::collector
