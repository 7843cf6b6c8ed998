// A process's samples by their times, for finding what ran in an instance that has just ended.
//
// Such an instance reaches back no further than it is long. So old samples need less resolution than new
// ones: each is moved back to a multiple of a sixteenth of its age, and added to the others there. The
// history then grows with the logarithm of the run's length, and an instance loses at most its first
// sixteenth.
#pragma once

#include <span>
#include <tuple>

#include "profile/cells.h"

namespace ov::collector {

class SampleHistory {
 public:
  // Stands for all threads, where there were too many samples to keep them apart.
  static constexpr std::uint32_t any_thread = UINT32_MAX;

  struct Sample {
    std::uint32_t time_ms, thread, node;
    std::uint32_t largest;  // The weight of the largest sample of CPU time in this sum.
    profile::Micros time;

    auto key() const { return std::tuple(time_ms, thread, node); }
    void add(const Sample& other) {
      time += other.time;
      largest = std::max(largest, other.largest);
    }
  };

  void add(const Sample& sample) { samples_.push_back(sample); }

  // Those after `from_ms`, up to and including `to_ms`.
  std::span<const Sample> between(std::uint32_t from_ms, std::uint32_t to_ms);

  // Promises that no later call of between() will end before this time.
  void forget_detail_before(std::uint32_t now_ms);

  std::size_t size() const { return samples_.size(); }

 private:
  static constexpr std::uint32_t resolution = 16;
  static constexpr std::size_t first_limit = 1024, most_samples = 1 << 16;

  profile::Table<Sample> samples_;
  std::size_t ordered_ = 0;
  std::size_t limit_ = first_limit;
};

}  // namespace ov::collector
