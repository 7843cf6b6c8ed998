#include "sampler/loops/register_log.h"

#include <bit>
#include <cstddef>
#include <utility>

#include "sampler/random.h"

namespace ov::sampler {
namespace {

constexpr std::uint32_t burst_length = 16;

// The samples between two extra ticks. An older thread has shown more, and needs fewer.
std::uint8_t samples_between_ticks(std::uint32_t samples) {
  return std::min<std::uint32_t>(6 + samples / 512, 64);
}

// The end of the frame that holds this address, if that is among the innermost three. Else 0.
std::uint64_t top_of_frame_at(const Path& path, std::uint64_t address) {
  for (std::uint32_t caller = 1; caller < std::min(path.size(), 4U); ++caller) {
    if (const std::uint64_t sp = path.from_leaf(caller).sp; sp > address) return sp;
  }
  return 0;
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
  level_ = std::countl_zero(next_random(random_) | 1);
}

void RegisterLog::take(const Header& header, LogWriter& log, const ucontext_t& context,
                       const StackBounds& stack, const Path& path, std::uint32_t node, Nanos cpu, Nanos time,
                       bool is_tick) {
  const Nanos gap = cpu - std::min(cpu, std::exchange(cpu_, cpu));
  // The other half of the log is for what must not be lost.
  if (is_wanted(header) && !log.is_half_full()) {
    RegisterRecord record;  // Its stack is left alone: that goes straight to the log.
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
    const std::uint64_t top = has_stack ? top_of_frame_at(path, first + sizeof record.stack) : 0;
    const bool has_top = top != 0 && top <= stack.high && top % 8 == 0;
    const std::uint64_t top_start = top - sizeof record.frame_top;
    using Part = LogWriter::Part;
    log.append_parts(
        RegisterRecord::kind, time, Part{&record, offsetof(RegisterRecord, stack) / 8},
        Part{reinterpret_cast<const void*>(first), record.stack_words}, Part{&top_start, has_top ? 1U : 0U},
        Part{reinterpret_cast<const void*>(top_start), has_top ? RegisterRecord::frame_top_words : 0});
    until_tick_ = is_tick ? samples_between_ticks(samples_) : std::max(until_tick_ - 1, 0);
  }
  if (++samples_ % burst_length == 0) start_burst();
}

}  // namespace ov::sampler
