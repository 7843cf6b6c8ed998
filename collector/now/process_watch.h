// Reads where the threads of one process are, without waking any and without reading the process's own
// memory.
#pragma once

#include <map>

#include "collector/contexts.h"
#include "collector/now/thread_watch.h"
#include "collector/process_monitor.h"
#include "profile/now/now.h"

namespace ov::collector {

class ProcessWatch {
 public:
  // Only look() and is_still_in_call() need the monitor to exist.
  explicit ProcessWatch(ProcessMonitor& monitor);

  // The monitor's logs should have been drained just before.
  void look(profile::ProcessState state);
  // Whether the main thread has not left the call that it was in at the last look.
  bool is_still_in_call();
  // The last look stands for the process's end.
  void keep_last_look(profile::ProcessState state) { seen_.state = state; }

  const profile::NowProcess& seen() const { return seen_; }
  // What the contexts of seen() refer to.
  const profile::Process& code() const { return code_; }

 private:
  struct Watched {
    ThreadWatch watch;
    std::uint32_t calls = 0;
  };
  using Threads = std::map<std::uint64_t, Watched>;  // By serial and id.

  void add_sampled_thread(std::size_t slot, Nanos time, bool has_unseen_work, Threads& present);
  void add_other_threads(Nanos time, Threads& present);
  ThreadWatch::Result update(std::uint64_t key, std::uint32_t tid, Nanos start, const ThreadReading& reading,
                             bool has_unseen_work, Threads& present);
  void add_frame_ages(const StackAges& ages);
  std::uint32_t context_of(std::uint32_t node);
  std::uint32_t context_of_name(std::string name);
  bool has_unseen_work(Nanos time);

  ProcessMonitor& monitor_;
  Contexts contexts_;
  std::vector<std::uint32_t> context_numbers_;  // From those of `contexts_` into code_.contexts.
  std::vector<std::uint32_t> frame_numbers_;
  std::map<std::string, std::uint32_t> named_calls_;
  profile::Process code_;
  profile::NowProcess seen_;
  Threads threads_;
  Nanos looked_at_ = 0, clock_ = 0;
};

}  // namespace ov::collector
