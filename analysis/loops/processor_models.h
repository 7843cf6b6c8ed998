// Which of LLVM's models describes a processor, and instructions by which to ask that model for peak rates.
#pragma once

#include <array>

#include "analysis/loops/instruction_costs.h"
#include "profile/loops/hot_loop.h"

namespace ov::analysis {

// Empty if none does. A processor that is newer than the list gets the model of its maker's latest.
std::string_view llvm_processor_name(const profile::Processor& processor);

// Puts right what LLVM's model is known to have wrong. `costs` is the analyser's answer for `instructions`.
void correct_costs(const profile::Processor& processor, std::span<const InstructionBytes> instructions,
                   InstructionCosts& costs);

// At the processor's full vector width.
enum class Reference : std::uint8_t {
  fused,
  load,
  divide_double,
  divide_single,
  root_double,
  root_single,
  count
};

// Their machine code.
std::array<std::string, static_cast<std::size_t>(Reference::count)> reference_instructions(
    const profile::Processor& processor);

inline bool is_arm(const profile::Processor& processor) {
  return processor.vendor == "arm";
}

}  // namespace ov::analysis
