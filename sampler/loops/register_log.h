// Decides which of a thread's samples are logged with their registers.
//
// A rate needs consecutive samples, so they are taken in bursts. Each burst has a random level: half of them
// 0, a quarter 1, and so on. The collector asks for all levels at first. Whenever its store fills, it drops
// the lowest level and stops asking for it. What it holds is thus spread evenly over the run, and the cost
// falls as the job goes on.
#pragma once

#include <cstddef>

#include "sampler/log.h"
#include "sampler/loops/register_record.h"
#include "sampler/unwind/path.h"
#include "sampler/unwind/stack.h"

namespace ov::sampler {

class RegisterLog {
 public:
  void start(Nanos cpu, std::uint64_t random);

  // Samples come evenly, but only uneven gaps show for certain whether a loop restarted between two of them.
  // So one tick of the timer is wanted now and then.
  bool wants_tick(const Header& header) const { return until_tick_ == 0 && is_wanted(header); }

  // What the next sample is likely to add to the log.
  std::size_t usual_bytes(const Header& header) const {
    return is_wanted(header) ? offsetof(RegisterRecord, frame_top) : 0;
  }

  // For each signal that has a call path.
  void take(const Header& header, LogWriter& log, const ucontext_t& context, const StackBounds& stack,
            const Path& path, std::uint32_t node, Nanos cpu, Nanos time, bool is_tick);
  // For a signal in a pause.
  void skip(Nanos cpu) {
    cpu_ = cpu;
    ++samples_;
  }

 private:
  bool is_wanted(const Header& header) const {
    return level_ >= header.register_level.load(std::memory_order_relaxed);
  }
  void start_burst();

  Nanos cpu_;
  std::uint64_t random_;
  std::uint32_t samples_;
  std::uint8_t level_;
  std::uint8_t until_tick_;
};

}  // namespace ov::sampler
