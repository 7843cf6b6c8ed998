// The collector's main loop: takes in the job's processes on this host, checkpoints them, and ends with them.
#pragma once

#include <map>

#include "collector/output.h"
#include "collector/switchboard.h"

namespace ov::collector {

class Host {
 public:
  explicit Host(profile::Descriptor listener);

  void run();

 private:
  struct Followed {
    std::unique_ptr<Follower> follower;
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
  void answer(Caller& caller);
  void attach(const Caller& caller);
  void give_orders(bool is_urgent);
  void visit(Followed& followed, bool must_checkpoint);
  void checkpoint(Followed& followed, bool is_last);
  void finish(int pid, profile::ProcessState state);
  void conclude();
  void set_flags();
  // Runs one step of the work. If it fails, profiling stops on this host and the job runs on.
  template <class Step>
  void attempt(Step step);

  Switchboard switchboard_;
  profile::Descriptor termination_;
  Binaries binaries_;
  std::map<int, Followed> followed_;
  std::optional<Output> output_;
  Wishes wishes_;
  std::future<Sources> choosing_;
  std::optional<Sources> sources_;
  std::vector<std::unique_ptr<Follower>> leaving_;  // Saved, and perhaps waiting for the names.
  std::vector<Caller> flushers_;
  std::vector<Caller> exiting_;  // They wait until we hang up.
  std::string message_;          // For the user, once.
  CpuSet busy_cpus_;
  bool must_checkpoint_ = false;
  bool has_news_ = false;  // Since the collection was last written.
  bool stopped_ = false;
};

}  // namespace ov::collector
