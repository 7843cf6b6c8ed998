#include "sampler/loops/register_log.h"

#include <bit>
#include <cstddef>
#include <utility>

#include "sampler/stack_walk.h"

namespace ov::sampler {
namespace {

constexpr std::uint32_t burst_length = 16;

// The samples between two extra ticks. An older thread has shown more, and needs fewer.
std::uint8_t samples_between_ticks(std::uint32_t samples) {
  return std::min<std::uint32_t>(6 + samples / 512, 64);
}

void copy_words(std::uint64_t* to, std::uint64_t from, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) to[i] = reinterpret_cast<const volatile std::uint64_t*>(from)[i];
}

}  // namespace

void RegisterLog::start(Nanos cpu, std::uint64_t random) {
  cpu_ = cpu;
  random_ = random;
  samples_ = 0;
  until_tick_ = samples_between_ticks(0);
  start_burst();
}

void RegisterLog::start_burst() {
  random_ = random_ * 6364136223846793005 + 1442695040888963407;
  level_ = std::countl_zero(random_ | 1);
}

void RegisterLog::take(const Header& header, LogWriter& log, const ucontext_t& context,
                       const StackBounds& stack, const StackWalk& walk, std::uint32_t node, Nanos cpu,
                       Nanos time, bool is_tick) {
  const Nanos gap = cpu - std::min(cpu, std::exchange(cpu_, cpu));
  // The other half of the log is for what must not be lost.
  if (is_wanted(header) && !log.is_half_full()) {
    RegisterRecord record;  // Not zeroed, since only what is filled in is logged.
    record.gap = gap;
    record.node = node;
    record.number = samples_;
    record.level = level_;
    record.registers = arch::registers_at(context);
    // Counters that don't fit in registers are spilled near the stack pointer.
    const std::uint64_t sp = record.registers.at[arch::sp];
    const bool has_stack = stack.holds(sp) && sp % 8 == 0;
    record.words_below = has_stack ? std::min<std::uint64_t>(arch::red_zone_bytes, sp - stack.low) / 8 : 0;
    const std::uint64_t first = sp - std::uint64_t{8} * record.words_below;
    record.stack_words =
        has_stack ? std::min<std::uint64_t>(RegisterRecord::max_stack_words, (stack.high - first) / 8) : 0;
    copy_words(record.stack, first, record.stack_words);
    std::size_t size = offsetof(RegisterRecord, stack) + std::size_t{8} * record.stack_words;
    const std::uint64_t top = has_stack ? walk.top_of_frame_at(first + sizeof record.stack) : 0;
    if (top != 0 && top <= stack.high && top % 8 == 0) {
      record.frame_top_start = top - sizeof record.frame_top;
      copy_words(record.frame_top, record.frame_top_start, RegisterRecord::frame_top_words);
      size = sizeof record;
    }
    log.append(record, time, size);
    until_tick_ = is_tick ? samples_between_ticks(samples_) : std::max(until_tick_ - 1, 0);
  }
  if (++samples_ % burst_length == 0) start_burst();
}

}  // namespace ov::sampler
