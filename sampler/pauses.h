// The time that a process spends with sampling off, by --delay or at its own request.
//
// Handlers and the collector read this while a thread changes it, and must not wait. So all that changes is
// one word: a mode, and one moment or duration whose meaning depends on the mode.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace ov::sampler {

using Nanos = std::uint64_t;  // Moments are those of CLOCK_MONOTONIC.

class Pauses {
 public:
  static constexpr Nanos never = ~Nanos{0};

  // Sampling is off from `start` until `paused_until`, which may be `never`.
  void begin(Nanos start, Nanos paused_until) {
    start_ = start;
    resumed_at_ = paused_until == never ? 0 : paused_until;
    set(paused_until == never ? paused : delayed, paused_until == never ? start : paused_until);
  }

  // One thread at a time may call these two.
  void pause(Nanos now) { set(paused, clock(now)); }
  void resume(Nanos now) {
    if (!covers(now)) return;
    resumed_at_ = now;
    set(running, total(now));
  }

  // When the present pause ends, or a moment in the past.
  Nanos until() const {
    const auto [mode, value] = get();
    return mode == paused ? never : mode == delayed ? value : 0;
  }
  bool covers(Nanos now) const { return now < until(); }
  // When the last pause ended, if sampling is on.
  Nanos resumed_at() const { return resumed_at_; }

  Nanos total(Nanos now) const {
    const auto [mode, value] = get();
    if (mode == running) return value;
    return mode == paused ? std::max(now, value) - value : std::max(std::min(now, value), start_) - start_;
  }
  // A clock that stands still in pauses.
  Nanos clock(Nanos now) const { return now - total(now); }

 private:
  enum Mode : std::uint8_t {
    running,  // The value is the total of all pauses.
    paused,   // The value is clock() as the pause began.
    delayed,  // The value is the moment at which the first pause ends by itself.
  };
  struct State {
    Mode mode;
    Nanos value;
  };

  State get() const {
    const std::uint64_t word = state_.load(std::memory_order_acquire);
    return {static_cast<Mode>(word & 3), word >> 2};
  }
  void set(Mode mode, Nanos value) { state_.store(value << 2 | mode, std::memory_order_release); }

  Nanos start_;
  std::atomic<std::uint64_t> state_;
  std::atomic<Nanos> resumed_at_;
};

}  // namespace ov::sampler
