#pragma once

#include <ctime>

#include "profile/schema.h"
#include "sampler/layout.h"

namespace ov::collector {

using sampler::Nanos;

inline constexpr Nanos millisecond = 1'000'000;

inline Nanos now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<Nanos>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

// Never negative, and never absurd, whatever the process left in its memory.
inline profile::Micros micros_between(Nanos from, Nanos to) {
  constexpr Nanos ten_years = Nanos{315'360'000} * 1'000'000'000;
  return to > from && to - from < ten_years ? (to - from) / 1000 : 0;
}

}  // namespace ov::collector
