// The kernel's counts of CPU time for a whole process and for its children, as the process reports them in
// its shared memory. They include time that no thread's clock shows: see collector/processes/process_tree.h.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace ov::sampler {

// A process below both limits is added to its program's total, and doesn't wait for the collector as it
// exits.
inline constexpr std::uint64_t short_process_life_ns = 100'000'000;
inline constexpr std::uint64_t short_process_cpu_ns = 10'000'000;

// The children that the process has waited for. Any thread may add one, and the collector takes them. If the
// collector falls behind the oldest are overwritten, and ProcessClocks::children_ns still includes their
// time.
class WaitedChildren {
 public:
  static constexpr std::uint32_t capacity = 512;

  // `cpu_us` is the child's own time plus that of the children that it had waited for.
  void add(int pid, std::uint64_t cpu_us) {
    const std::uint64_t word = std::min(cpu_us, ~std::uint64_t{0} >> pid_bits) << pid_bits | pid;
    words_[added_.fetch_add(1) % capacity].store(word);
  }

  // Calls `use(pid, cpu_us)` for each new child. `taken` is the reader's position.
  template <class Use>
  void take(std::uint32_t& taken, Use use) {
    const std::uint32_t added = added_.load();
    if (added - taken > capacity) taken = added - capacity;
    for (; taken != added; ++taken) {
      const std::uint64_t word = words_[taken % capacity].exchange(0);
      // An empty word near the end is one that a thread is about to write.
      if (word == 0 && added - taken < capacity / 2) return;
      if (word != 0) use(static_cast<int>(word & ((1U << pid_bits) - 1)), word >> pid_bits);
    }
  }

 private:
  static constexpr int pid_bits = 22;  // The kernel's PID_MAX_LIMIT.

  std::atomic<std::uint32_t> added_;
  std::atomic<std::uint64_t> words_[capacity];
};

// A process's clock runs on through exec, so it includes the programs that the process ran before this one.
struct ProcessClocks {
  std::uint64_t at_start_ns;               // When sampling began.
  std::atomic<std::uint64_t> at_end_ns;    // At exit or exec.
  std::atomic<std::uint64_t> children_ns;  // At the same moment: all the children that it has waited for.
  WaitedChildren waited;
};

}  // namespace ov::sampler
