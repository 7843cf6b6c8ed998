// The perf event that samples one thread's page faults, with their addresses.
//
// It counts only faults that were taken in user mode and have been resolved. Its signal therefore arrives
// before the faulting instruction runs again: never in a system call, and never while a fault is waiting.
#pragma once

#include <optional>

#include "sampler/perf_event.h"

namespace ov::sampler::memory {

struct Fault {
  std::uint64_t instruction, address;
  std::uint32_t cpu;
};

class FaultEvent {
 public:
  static constexpr long locked_pages = 2;

  // Replaces the event, if one is open. If that fails, the old one goes on.
  bool open(std::uint32_t period, int signal, std::atomic<long>& budget) {
    perf_event_attr attributes{};
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
    attributes.sample_period = period;
    attributes.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU;
    PerfEvent replacement{};
    if (!replacement.open(attributes, signal, locked_pages - 1, budget)) return false;
    close(budget);
    event_ = replacement;
    return true;
  }

  void close(std::atomic<long>& budget) {
    if (has_record()) owed_descriptor_ = event_.former_descriptor();
    if (is_open()) closed_descriptor_ = event_.former_descriptor();
    event_.close(budget);
    read_until_ = 0;
  }

  bool is_open() const { return event_.is_open(); }

  // Whether a signal that names this descriptor is ours. The clock's event may have had the same number.
  bool raised(int descriptor) const {
    return owed_descriptor_ == descriptor || (has_record() && descriptor == event_.former_descriptor());
  }
  // For a signal that is not the clock's. Even with no record, it must never pass for the application's.
  bool has_had(int descriptor) const {
    return closed_descriptor_ == descriptor || (is_open() && descriptor == event_.former_descriptor());
  }
  // The signals that were pending have been discarded.
  void forget_signal() { owed_descriptor_.reset(); }

  // For a signal of ours: the fault of the interrupted instruction. Any other came while the signal was
  // blocked, as in our own handler, and its stack is gone.
  std::optional<Fault> take(std::uint64_t instruction) {
    forget_signal();
    if (!has_record()) return std::nullopt;
    std::optional<Fault> found;
    event_.drain([&](const perf_event_header& header, const std::uint64_t* words) {
      read_until_ += header.size;
      if (header.type != PERF_RECORD_SAMPLE) return;
      // A later fault is this handler's, and has raised a signal of its own.
      if (found) owed_descriptor_ = event_.former_descriptor();
      if (words[0] == instruction) found = {words[0], words[1], static_cast<std::uint32_t>(words[2])};
    });
    return found;
  }

 private:
  bool has_record() const { return is_open() && event_.head() != read_until_; }

  PerfEvent event_;
  std::uint64_t read_until_;
  std::optional<int> owed_descriptor_;  // That of a pending signal whose record is gone.
  std::optional<int> closed_descriptor_;
};

}  // namespace ov::sampler::memory
