// CLOCK_MONOTONIC, read from the processor's own counter in a third of the time of clock_gettime.
#pragma once

#include "sampler/system.h"

#if defined(__x86_64__)
#include "sampler/mpi/ticks_x86_64.h"
#else
#include "sampler/mpi/ticks_aarch64.h"
#endif

namespace ov::sampler::mpi {

class CallClock {
 public:
  struct Reading {
    std::uint64_t ticks;
    Nanos time;
  };

  // Both clocks at the same moment. The quickest of a few tries was not interrupted.
  static Reading read_both() { return read_both(sampler::now); }
  template <class Clock>
  static Reading read_both(Clock clock) {
    Reading best{};
    std::uint64_t quickest = ~std::uint64_t{0};
    for (int attempt = 0; attempt < 4; ++attempt) {
      const std::uint64_t before = arch::read_ticks();
      const Nanos time = clock();
      const std::uint64_t taken = arch::read_ticks() - before;
      if (taken < quickest) best = {before + taken / 2, time};
      quickest = std::min(quickest, taken);
    }
    return best;
  }

  // Measures the counter's rate since an earlier reading. MPI's start-up lies between them, and is long
  // enough.
  void calibrate(Reading earlier) {
    constexpr Nanos shortest_span = 200'000;
    do base_ = read_both();
    while (base_.time - earlier.time < shortest_span);
    const auto ticks = static_cast<double>(std::max<std::int64_t>(base_.ticks - earlier.ticks, 1));
    scale_ = static_cast<std::int64_t>(0x1p56 * static_cast<double>(base_.time - earlier.time) / ticks);
  }
  bool is_calibrated() const { return scale_ != 0; }

  Nanos now() const {
    const auto ticks = static_cast<std::int64_t>((arch::read_ticks() - base_.ticks) << 8);
    return base_.time + static_cast<Nanos>(__int128_t{ticks} * scale_ >> 64);
  }

 private:
  Reading base_{};
  std::int64_t scale_ = 0;  // Nanoseconds in 2^56 ticks, so that now() needs only the high word of a product.
};

inline constinit CallClock call_clock;

}  // namespace ov::sampler::mpi
