#include "profile/loops/hot_loop.h"

#include <algorithm>

namespace ov::profile {
namespace {

constexpr std::uint32_t longest_instruction = 15;
constexpr std::uint32_t largest_unrolling = 4096;

bool is_positive(const std::optional<double>& figure) {
  return !figure || (*figure > 1e-9 && *figure < 1e20);
}

bool is_valid_loop(const HotLoop& loop, std::size_t files) {
  std::size_t bytes = 0;
  const auto is_valid_instruction = [&](const LoopInstruction& each) {
    bytes += each.length;
    return each.length >= 1 && each.length <= longest_instruction &&
           (each.file == none || each.file < files) &&
           (each.access == none || each.access < loop.accesses.size()) &&
           (each.callee == none || each.callee < loop.callees.size()) &&
           each.cell <= loop.instructions.size();
  };
  const auto is_valid_access = [](const LoopAccess& access) {
    return std::ranges::all_of(access.strides, [](std::int64_t stride) { return stride != INT64_MIN; });
  };
  const auto is_valid_run = [](const LoopRun& run) {
    return is_positive(run.trip_count) && is_positive(run.iterations_per_s);
  };
  return std::ranges::all_of(loop.instructions, is_valid_instruction) && bytes == loop.code.size() &&
         loop.unrolled.value_or(1) - 1 < largest_unrolling && loop.jammed - 1 < largest_unrolling &&
         std::ranges::all_of(loop.accesses, is_valid_access) && !loop.runs.empty() &&
         std::ranges::all_of(loop.runs, is_valid_run) && is_positive(loop.iterations_per_call);
}

}  // namespace

bool is_valid(const HostLoops& loops) {
  return is_positive(loops.processor.clock_hz) &&
         std::ranges::all_of(loops.modules, [](const ModuleLoops& module) {
           return std::ranges::all_of(
               module.loops, [&](const HotLoop& loop) { return is_valid_loop(loop, module.files.size()); });
         });
}

}  // namespace ov::profile
