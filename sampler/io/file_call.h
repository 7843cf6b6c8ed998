// Counts and times one call on a file.
//
// Nothing is held or changed while the call itself runs, so it may be cancelled, or be left by longjmp.
#pragma once

#include "sampler/calls/call_sites.h"
#include "sampler/io/descriptors.h"
#include "sampler/mpi/call_clock.h"

namespace ov::sampler::io {

// The process whose I/O is counted, or null.
inline constinit Process* counted_process = nullptr;

// Make one just before the call.
class FileCall {
 public:
  [[gnu::always_inline]] FileCall() : thread_(current_thread()), process_(process_of(thread_)) {
    if (process_ == nullptr) return;
    if (thread_ != nullptr) thread_->io.last_wait = thread_->io.entered_at = 0;
    start_ = arch::read_ticks();
  }

  // The file of a descriptor. Ask before the call, since it may be closed in the meantime.
  [[gnu::always_inline]] std::uint32_t file_of(int descriptor) {
    if (process_ == nullptr) return no_entry;
    const std::uint32_t known = Descriptors(*process_).known_file(descriptor);
    const bool is_due = thread_ != nullptr && start_ - thread_->io.checked_at > ticks_between_checks;
    return known != no_entry && !is_due ? known : identify(descriptor);
  }

  // Call this first when the function has returned. False if the call is not to be counted.
  [[gnu::always_inline]] bool stop() {
    // A handler may have forked, and returned in the child.
    if (process_ == nullptr || thread_ != current_thread() || process_ != process_of(thread_)) return false;
    ticks_ = std::max<std::int64_t>(0, static_cast<std::int64_t>(arch::read_ticks() - start_));
    return true;
  }

  void count(std::uint32_t file, Operation operation, std::uint64_t bytes, const Caller& caller) const;
  // For a call that is counted on two files.
  void halve_time() { ticks_ /= 2; }

  // Under some 10 microseconds, with a counter of a few GHz.
  bool was_quick() const { return ticks_ < 1 << 15; }

  Process& process() const { return *process_; }

  // Null unless I/O is counted. A child that ran no fork handler finds its Process zeroed.
  [[gnu::always_inline]] static Process* process_of(const Thread* thread) {
    Process* const process = counted_process;
    return process != nullptr &&
                   (thread != nullptr || (process->io.entries != nullptr && !is_unwiped_child()))
               ? process
               : nullptr;
  }

 private:
  static constexpr std::uint64_t ticks_between_checks = 1 << 22;

  std::uint32_t identify(int descriptor);
  void log_wait(std::uint32_t file, Operation operation, Phase phase) const;

  Thread* thread_;
  Process* process_;
  std::uint64_t start_ = 0, ticks_ = 0;
};

}  // namespace ov::sampler::io
