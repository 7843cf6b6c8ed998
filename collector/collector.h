// The collector's main loop: takes in the job's processes on this host, checkpoints them, and ends with them.
#pragma once

#include <map>

#include "collector/control_socket.h"
#include "collector/memory/host_memory.h"
#include "collector/names/naming_schedule.h"
#include "collector/now/host_watch.h"
#include "collector/processes/ended_processes.h"

namespace ov::collector {

class Collector {
 public:
  explicit Collector(Descriptor listener);

  void run();

 private:
  struct Monitored {
    std::unique_ptr<ProcessMonitor> monitor;
    std::optional<ProfileFile> file;
    bool is_first_of_rank = false;  // Rather than a child, which has the same rank variables.
    bool is_gone = false;
    Nanos interval = 0;
    Nanos next_round = 0;
    Nanos last_checkpoint = 0;
    Nanos last_rewrite = 0;
    Nanos checkpoint_time = 0;

    bool is_rank() const;
  };

  void wait();
  void answer(Request& request);
  void attach(const Request& request);
  void send_config(bool is_urgent);
  // Visits the processes that are due, and finishes those that have ended. Returns whether any had.
  bool visit_all();
  void visit(Monitored& monitored, bool must_checkpoint);
  void record_now(bool must_look);
  void checkpoint(Monitored& monitored);
  bool names_early() const;
  void name_early();
  void finish(int pid, profile::ProcessState state);
  // Writes what has ended. Returns false if that failed, and is worth trying again before anyone is answered.
  bool save_ended(bool is_final);
  void answer_waiting_callers();
  void set_flags();
  // Runs one step of the work. If it throws, profiling stops on this host and the job runs on.
  template <class Step>
  void attempt(Step step);
  void stop(const std::string& cause);

  ControlSocket control_socket_;
  Descriptor signals_;
  Binaries binaries_;
  ProcessTree tree_{parent_of};
  EndedProcesses ended_{tree_, binaries_};
  std::map<int, Monitored> monitored_;
  HostWatch watch_;
  HostMemory memory_;
  std::optional<Output> output_;
  SourceSettings settings_;
  std::future<Sources> choosing_;
  std::optional<Sources> sources_;
  std::vector<std::unique_ptr<ProcessMonitor>> exited_;  // They may be waiting for their files and names.
  std::vector<Request> flush_calls_;
  std::vector<Request> exit_calls_;  // Their callers wait until we hang up.
  std::string message_;              // For the user, once.
  CpuSet busy_cpus_;
  NamingSchedule naming_;
  Nanos next_retry_ = 0;
  bool must_checkpoint_ = false;  // After SIGTERM.
  bool must_drain_ = false;       // A thread's log is half full.
  bool stopped_ = false;
};

}  // namespace ov::collector
