// The collector's main loop: takes in the job's processes on this host, checkpoints them, and ends with them.
#pragma once

#include <map>

#include "collector/control_socket.h"
#include "collector/output.h"

namespace ov::collector {

class Collector {
 public:
  explicit Collector(Descriptor listener);

  void run();

 private:
  struct Monitored {
    std::unique_ptr<ProcessMonitor> monitor;
    std::optional<profile::ProcessFile> file;
    bool is_first_of_rank = false;  // Rather than a child, which has the same rank variables.
    bool is_gone = false;
    Nanos interval = 0;
    Nanos next_round = 0;
    Nanos last_checkpoint = 0;
    Nanos last_rewrite = 0;
    Nanos checkpoint_time = 0;
  };

  void wait();
  void answer(Request& request);
  void attach(const Request& request);
  void send_config(bool is_urgent);
  void visit(Monitored& monitored, bool must_checkpoint);
  void checkpoint(Monitored& monitored, bool is_last);
  void finish(int pid, profile::ProcessState state);
  void conclude();
  void set_flags();
  // Runs one step of the work. If it fails, profiling stops on this host and the job runs on.
  template <class Step>
  void attempt(Step step);

  ControlSocket control_socket_;
  Descriptor termination_;
  Binaries binaries_;
  std::map<int, Monitored> monitored_;
  std::optional<Output> output_;
  SourceSettings settings_;
  std::future<Sources> choosing_;
  std::optional<Sources> sources_;
  std::vector<std::unique_ptr<ProcessMonitor>> leaving_;  // Saved, and perhaps waiting for the names.
  std::vector<Request> flushers_;
  std::vector<Request> exiting_;  // They wait until we hang up.
  std::string message_;           // For the user, once.
  CpuSet busy_cpus_;
  bool must_checkpoint_ = false;
  bool has_news_ = false;  // Since the collection was last written.
  bool stopped_ = false;
};

}  // namespace ov::collector
