// Lowers a thread's sampling rate as the thread grows older, unless the user has fixed the rate.
//
// A long run needs no more samples than a short one to show the same shares. The rate halves three times, by
// the thread's own sampled CPU time, and stays at an eighth. A thread that runs for five minutes then has
// over 10,000 samples. Each sample weighs its own period, so no phase of the run counts for more than
// another.
#pragma once

#include <array>

#include "sampler/pauses.h"

namespace ov::sampler {

class FallingRate {
 public:
  void start(bool is_fixed) { halvings_ = is_fixed ? ages.size() : 0; }

  bool is_due(Nanos age) const { return halvings_ < ages.size() && age >= ages[halvings_]; }

  // The period for this age. It is shortened by a `random` part of up to a tenth, so that
  // no period of the program's own is in step with every thread.
  Nanos take_period(Nanos age, Nanos first_period, std::uint64_t random) {
    while (is_due(age)) ++halvings_;
    const Nanos period = first_period << halvings_;
    return period - random % (period / 10 + 1);
  }

 private:
  static constexpr std::array<Nanos, 3> ages{10'000'000'000, 25'000'000'000, 50'000'000'000};

  std::size_t halvings_;
};

}  // namespace ov::sampler
