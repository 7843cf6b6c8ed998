// Decides how many of a thread's page faults pass between two samples.
//
// A sample costs as much as eight faults of small pages, so a thread that faults quickly needs a period of
// hundreds. But a hundred huge pages may be all of a process's memory, so a thread that has stopped faulting
// goes back to a period of 1. While the process grows, the period also keeps the samples close enough in
// bytes: closer where different call paths fill neighbouring pages, as with small objects on a heap.
//
// Each change opens a new perf event. A period is therefore shortened only a limited number of times, which
// grows with the logarithm of the thread's CPU time. This class makes no system call.
#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "sampler/memory/records.h"

namespace ov::sampler::memory {

struct FaultSample {
  Nanos time;
  std::uint32_t node;
  std::uint64_t address;
  std::uint64_t fault_bytes;  // The size of the pages that the thread is faulting in.
  std::uint64_t peak_bytes;
};

class FaultPeriod {
 public:
  void start(Nanos time) { *this = {}, period_ = 1, window_start_ = time; }

  std::uint32_t period() const { return period_; }
  // The event has been opened with this period.
  void set_period(std::uint32_t period, Nanos time) {
    if (period < period_) ++shortenings_;
    period_ = period;
    in_window_ = 0;
    window_start_ = time;
  }

  // These two return the period that is wanted now. `cpu` is the thread's CPU clock.
  std::uint32_t on_fault(const FaultSample& sample, Nanos cpu) {
    note_call_path(sample);
    ++samples_;
    has_faulted_ = true;
    if (++in_window_ < window) return period_;
    const Nanos gap = std::max<Nanos>((sample.time - window_start_) / window, 1);
    const bool is_growing = sample.peak_bytes > peak_at_window_;
    in_window_ = 0;
    window_start_ = sample.time;
    peak_at_window_ = sample.peak_bytes;

    const std::uint64_t longest =
        sample.fault_bytes >= huge_page_bytes ? longest_huge_period : periods.back();
    const std::uint64_t for_size = is_growing ? growing_span(sample) / sample.fault_bytes : longest;
    const std::uint32_t wanted = prime_within(std::min({period_ * wanted_gap() / gap, for_size, longest}));
    const bool is_too_long = 3 * std::min(for_size, longest) <= period_;
    return wanted > period_ || (is_too_long && may_shorten(cpu)) ? wanted : period_;
  }

  // At any other sample. `has_missed_growth` says that the process grew by far more than its faults showed.
  std::uint32_t on_other_sample(Nanos cpu, bool has_missed_growth) {
    if (std::exchange(has_faulted_, false)) cpu_at_fault_ = cpu;
    const bool is_quiet = cpu > cpu_at_fault_ + quiet_gaps * wanted_gap();
    return (is_quiet || has_missed_growth) && may_shorten(cpu) ? 1 : period_;
  }

 private:
  // Primes, so that a loop that fills several arrays is sampled in each of them.
  static constexpr std::array<std::uint32_t, 11> periods{1, 3, 7, 13, 31, 61, 127, 251, 509, 1021, 2039};
  static constexpr std::uint64_t longest_huge_period = 31;
  static constexpr std::uint32_t window = 4;  // The samples from which the rate of faults is judged.
  static constexpr std::uint32_t quiet_gaps = 4;
  // A change of call path adds this to `mixing_`, and each sample takes 1 away.
  static constexpr std::uint32_t change_score = 16;
  static constexpr std::uint32_t most_close_samples = 2000;

  static std::uint32_t prime_within(std::uint64_t most) {
    return *(std::upper_bound(periods.begin() + 1, periods.end(), most) - 1);
  }

  // From 4 ms, and ten times that after 9,000 samples.
  Nanos wanted_gap() const { return 4'000 * (1000 + std::min<std::uint64_t>(samples_, 9000)); }

  bool may_shorten(Nanos cpu) const {
    constexpr Nanos first_age = 100'000'000;
    return shortenings_ < 8 + 6 * static_cast<std::uint32_t>(std::bit_width(cpu / first_age));
  }

  bool is_mixed() const { return mixing_ > change_score && close_samples_ < most_close_samples; }

  // How many bytes a sample may stand for while the process grows.
  std::uint64_t growing_span(const FaultSample& sample) const {
    constexpr std::uint64_t least_mixed_span = 256 << 10;
    if (is_mixed()) return std::max(least_mixed_span, sample.peak_bytes / 1000);
    // The small pages of one long sweep need fewer samples.
    const bool is_sweep = same_path_ > 2 * change_score && sample.fault_bytes < huge_page_bytes;
    return std::max(huge_page_bytes * (is_sweep ? 2 : 1), sample.peak_bytes / 100);
  }

  void note_call_path(const FaultSample& sample) {
    const std::uint64_t distance = std::max(sample.address, address_) - std::min(sample.address, address_);
    const bool is_neighbour = distance <= 4 * period_ * sample.fault_bytes;
    if (mixing_ > 0) --mixing_;
    if (sample.node != node_ && is_neighbour) mixing_ = std::min(mixing_ + change_score, 8 * change_score);
    same_path_ = sample.node == node_ ? same_path_ + 1 : 0;
    if (is_mixed()) ++close_samples_;
    node_ = sample.node;
    address_ = sample.address;
  }

  std::uint32_t period_, shortenings_, in_window_;
  std::uint32_t node_, mixing_, close_samples_;
  std::uint64_t address_, samples_, same_path_, peak_at_window_;
  Nanos window_start_, cpu_at_fault_;
  bool has_faulted_;  // Since the last other sample.
};

}  // namespace ov::sampler::memory
