// When to name a batch of addresses during the job: less often as the job ages, and never at the job's cost.
#pragma once

#include <algorithm>
#include <utility>

#include "collector/clock.h"

namespace ov::collector {

class NamingSchedule {
 public:
  Nanos next_turn() const { return next_turn_; }
  // While a batch is being named.
  void postpone(Nanos time) { next_turn_ = time + std::max(shortest_postponement, (time - last_turn_) / 4); }

  // Returns whether the job has left a CPU spare since the last turn. `job_cpu` is the sum of its processes'
  // CPU clocks, and `cpus` the number that it and the collector may use.
  bool take_turn(Nanos time, Nanos job_cpu, std::size_t cpus) {
    if (first_turn_ == 0) first_turn_ = last_turn_ = time;
    next_turn_ = time + std::max(shortest_interval, (time - first_turn_) / turns_in_age);
    const Nanos elapsed = time - std::exchange(last_turn_, time);
    const Nanos earlier_cpu = std::exchange(job_cpu_, job_cpu);
    // The sum falls when a process ends.
    if (elapsed == 0 || job_cpu < earlier_cpu) return false;
    const double busy_cpus = static_cast<double>(job_cpu - earlier_cpu) / static_cast<double>(elapsed);
    return static_cast<double>(cpus) - busy_cpus >= least_spare_cpus;
  }

 private:
  static constexpr Nanos shortest_interval = 60 * millisecond;
  static constexpr Nanos shortest_postponement = 10 * millisecond;
  // So the job's end is left at most the new addresses of its last 3%. An hour has about 270 turns.
  static constexpr Nanos turns_in_age = 32;
  static constexpr double least_spare_cpus = 0.75;

  Nanos first_turn_ = 0;
  Nanos last_turn_ = 0;
  Nanos next_turn_ = 0;
  Nanos job_cpu_ = 0;
};

}  // namespace ov::collector
