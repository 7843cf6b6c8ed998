// A sample's general registers and the top of its stack, from which the collector works out trip counts,
// strides and rates. The collector keeps them in memory only.
#pragma once

#include "sampler/arch.h"
#include "sampler/records.h"

namespace ov::sampler {

struct RegisterRecord {
  static constexpr RecordKind kind = RecordKind::registers;
  static constexpr std::size_t max_stack_words = 80;
  static constexpr std::size_t frame_top_words = 56;

  Nanos gap;  // CPU time since the thread's previous sample.
  std::uint32_t node;
  std::uint32_t number;       // Among the thread's samples.
  std::uint32_t level;        // That of its burst: see RegisterLog.
  std::uint16_t words_below;  // How many of the stack's words lie below the stack pointer.
  std::uint16_t stack_words;
  arch::Registers registers;
  std::uint64_t stack[max_stack_words];
  // The counters of outer loops are spilled at the top of a frame, which `stack` misses if the frame is
  // large.
  std::uint64_t frame_top_start;  // 0 if this part is left out.
  std::uint64_t frame_top[frame_top_words];
};

}  // namespace ov::sampler
