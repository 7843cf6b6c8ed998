// Logs which call paths of one thread touch memory first. The collector finds out which of it is still there.
#pragma once

#include <ucontext.h>

#include "sampler/memory/fault_period.h"
#include "sampler/memory/reuse.h"
#include "sampler/sources.h"

namespace ov::sampler {
struct Thread;
}

namespace ov::sampler::memory {

// One signal of ours, after it has been weighed.
struct Signal {
  SignalCause cause;
  const ucontext_t& context;
  Nanos time;
  bool found_kernel;                  // A tick that charged kernel time to the interrupted stack.
  std::optional<std::uint32_t> node;  // Of that stack, once it has been unwound.
};

// Whether a mapped page is not resident.
bool is_fresh(std::uint64_t page);

// A part of the Thread that it is given.
class Touches {
 public:
  void start(Thread& thread, bool is_new_thread, Nanos time);
  // Must run on the thread's work stack.
  void on_signal(Thread& thread, const Signal& signal, const SignalsBlocked&);

  // Whether the thread has had more page faults since the last call of this than filling its log explains.
  bool has_faulted_often(Nanos cpu);

  // For the wrapper of madvise.
  void expect_huge_pages(Thread& thread, std::uint64_t bytes);

  // For Fill. A buffer that is used again and again is probed once for each 64 calls or 8 MiB.
  bool is_probe_due(std::uint64_t page, std::uint64_t size) {
    repeats_ = std::exchange(probed_page_, page) == page ? repeats_ + 1 : 0;
    return repeats_ % std::clamp<std::uint64_t>((8 << 20) / size, 1, 64) == 0;
  }
  // The page was fresh, so it may be that of a buffer which is mapped anew for each call.
  void forget_probe() { probed_page_ = 0; }

  // The calling thread, unless its page faults won't be sampled.
  static Thread* watched_thread();
  // Logs a buffer that holds a multiple of 2 MiB, under the calling thread's stack and `function`.
  static void log_buffer(std::uint64_t function, std::uint64_t start, std::uint64_t bytes, bool is_reused);

  ReuseFilter reuse;

 private:
  // The most that the process has had resident.
  static std::uint64_t read_peak(Thread& thread);
  static void log(Thread& thread, TouchRecord record, Nanos time);
  void take_fault(Thread& thread, const Fault& fault, const Signal& signal, const SignalsBlocked&);
  bool log_unseen_growth(Thread& thread, const Signal& signal);
  bool is_huge(std::uint64_t address, Nanos time) const;
  bool is_worth_opening(const Thread& thread) const;
  void follow(Thread& thread, std::uint32_t period, Nanos time, const SignalsBlocked&);
  void open(Thread& thread, std::uint32_t period, Nanos time, const SignalsBlocked&);

  FaultPeriod period_;
  bool was_huge_;
  std::uint32_t kernel_node_;  // Where the last tick found the thread in the kernel, or 0.
  std::uint64_t last_address_, faults_at_tick_, faults_when_asked_, unseen_bytes_;
  Nanos last_fault_, retry_at_, cpu_when_asked_;
  std::uint64_t probed_page_;
  std::uint32_t repeats_;
};

}  // namespace ov::sampler::memory
