// Decides how many of a thread's page faults pass between two samples.
//
// A sample costs as much as eight faults of small pages, so a thread that faults quickly needs a period of
// hundreds. But a hundred huge pages may be all of a process's memory, so a thread that has stopped faulting
// goes back to a period of 1. While the process grows, the period also keeps the samples close enough in
// bytes: closer where different call paths fill neighbouring pages, as with small objects on a heap.
//
// A loop whose faults are nearly a multiple of the period would be sampled at the same place in every step,
// so the period is changed a little now and then.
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
    if (prime_within(period) < prime_within(period_)) ++shortenings_;
    if (period == 1) small_faults_ = 0;
    period_ = period;
    changed_at_sample_ = samples_;
    in_window_ = 0;
    window_start_ = time;
  }

  // These two return the period that is wanted now. `cpu` is the thread's CPU clock.
  std::uint32_t on_fault(const FaultSample& sample, Nanos cpu) {
    note_call_path(sample);
    ++samples_;
    has_faulted_ = true;
    const bool is_huge = sample.fault_bytes >= huge_page_bytes;
    has_met_huge_ = has_met_huge_ || is_huge;
    small_faults_ = is_huge ? 0 : small_faults_ + period_;
    if (sample.peak_bytes > std::exchange(peak_bytes_, sample.peak_bytes)) grew_at_sample_ = samples_;
    if (is_huge && !is_growing()) ++spare_huge_samples_;
    const std::uint64_t longest = is_huge ? longest_huge_period : periods.back();
    const std::uint64_t for_size = std::min(longest, longest_span(sample) / sample.fault_bytes);
    if (3 * for_size <= period_ && may_shorten(cpu, is_huge)) return prime_within(for_size);
    if (++in_window_ < window) return period_;
    const Nanos gap = std::max<Nanos>((sample.time - std::exchange(window_start_, sample.time)) / window, 1);
    in_window_ = 0;
    const std::uint32_t fitting =
        prime_within(std::min({period_ * wanted_gap() / gap, for_size, edge_period()}));
    if (fitting > period_) return fitting;
    const bool is_worn = samples_ - changed_at_sample_ >= samples_at_one_period + samples_ / 64;
    return is_worn ? prime_near(period_, sample.time) : period_;
  }

  // Before an array of this size, which may get huge pages.
  std::uint32_t on_huge_array(std::uint64_t bytes, Nanos cpu) {
    constexpr std::uint64_t samples_in_array = 32;
    has_met_huge_ = true;
    small_faults_ = 0;
    const std::uint32_t longest =
        prime_within(std::min(bytes / huge_page_bytes / samples_in_array, longest_huge_period));
    return longest < prime_within(period_) && may_shorten(cpu, true) ? longest : period_;
  }

  // At any other sample. `has_missed_growth` says that the process grew by far more than its faults showed.
  std::uint32_t on_other_sample(Nanos cpu, bool has_missed_growth) {
    if (std::exchange(has_faulted_, false)) cpu_at_fault_ = cpu;
    has_met_huge_ = has_met_huge_ || has_missed_growth;
    const Nanos quiet = cpu - std::min(cpu, cpu_at_fault_);
    // A pause of a sixteenth of the thread's life can only happen a logarithmic number of times.
    const bool is_quiet = quiet > quiet_gaps * wanted_gap() && (quiet > cpu / 16 || may_shorten(cpu, false));
    return is_quiet || (has_missed_growth && may_shorten(cpu, true)) ? 1 : period_;
  }

 private:
  // Primes, so that a loop that fills several arrays is sampled in each of them.
  static constexpr std::array<std::uint32_t, 11> periods{1, 3, 7, 13, 31, 61, 127, 251, 509, 1021, 2039};
  static constexpr std::uint64_t longest_huge_period = 31;
  static constexpr std::uint32_t window = 4;  // The samples from which the rate of faults is judged.
  static constexpr std::uint32_t samples_at_one_period = 48;
  static constexpr std::uint32_t quiet_gaps = 4;
  // A change of call path adds this to `mixing_`, and each sample takes 1 away.
  static constexpr std::uint32_t change_score = 16;
  static constexpr std::uint32_t most_close_samples = 2000;
  static constexpr std::uint64_t most_spare_huge_samples = 100;

  static std::uint32_t prime_within(std::uint64_t most) {
    return *(std::upper_bound(periods.begin() + 1, periods.end(), most) - 1);
  }

  // One at random, from the entry of `periods` to about a third more.
  static std::uint32_t prime_near(std::uint32_t period, std::uint64_t seed) {
    const auto is_prime = [](std::uint32_t number) {
      std::uint32_t divisor = 2;
      while (divisor * divisor <= number && number % divisor != 0) ++divisor;
      return divisor * divisor > number;
    };
    const std::uint32_t least = prime_within(period);
    std::uint32_t number = least + (seed * 0x9e3779b97f4a7c15 >> 32) % (least / 3 + 1);
    while (!is_prime(number)) ++number;
    return number;
  }

  // From 4 ms, and ten times that after 9,000 samples.
  Nanos wanted_gap() const { return 4'000 * (1000 + std::min<std::uint64_t>(samples_, 9000)); }

  // Small pages can't use up all the chances, since a long period costs huge ones far more.
  bool may_shorten(Nanos cpu, bool is_for_huge_pages) const {
    constexpr Nanos first_age = 100'000'000;
    const auto chances = 8 + 6 * static_cast<std::uint32_t>(std::bit_width(cpu / first_age));
    return shortenings_ < (is_for_huge_pages ? 3 * chances : chances);
  }

  // An array of huge pages begins and ends with small ones, unless it is aligned. The period must not grow on
  // those, or the whole array would pass between two samples.
  std::uint64_t edge_period() const {
    constexpr std::uint64_t faults_in_two_edges = 1100;
    return small_faults_ > faults_in_two_edges ? periods.back() : has_met_huge_ ? 7 : longest_huge_period;
  }

  bool is_mixed() const { return mixing_ > change_score && close_samples_ < most_close_samples; }

  bool is_growing() const { return samples_ < grew_at_sample_ + window; }

  // How many bytes a sample may stand for.
  std::uint64_t longest_span(const FaultSample& sample) const {
    constexpr std::uint64_t any = ~std::uint64_t{0};
    if (is_growing()) return growing_span(sample);
    // Huge pages that take the place of freed ones raise no peak yet, but may be most of the next.
    if (sample.fault_bytes >= huge_page_bytes)
      return spare_huge_samples_ <= most_spare_huge_samples
                 ? std::max(huge_page_bytes, sample.peak_bytes / 50)
                 : any;
    // A leak raises the peak only once in each step of a loop.
    return samples_ < grew_at_sample_ + samples_ / 4 ? std::max(2 * huge_page_bytes, sample.peak_bytes / 100)
                                                     : any;
  }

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
  std::uint64_t address_, samples_, changed_at_sample_, same_path_, peak_bytes_, grew_at_sample_,
      spare_huge_samples_;
  Nanos window_start_, cpu_at_fault_;
  std::uint64_t small_faults_;  // Since the last huge page, or the last period of 1.
  bool has_met_huge_;
  bool has_faulted_;  // Since the last other sample.
};

}  // namespace ov::sampler::memory
