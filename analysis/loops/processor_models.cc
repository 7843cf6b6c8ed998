#include "analysis/loops/processor_models.h"

#include <algorithm>
#include <cmath>

#include "symbols/loops/operation.h"

namespace ov::analysis {
namespace {

struct ProcessorRange {
  std::string_view vendor;
  std::uint32_t family, first_model, last_model;
  std::string_view name;
};

constexpr std::string_view amd = "AuthenticAMD", intel = "GenuineIntel";

// The first that matches holds.
constexpr ProcessorRange processor_ranges[] = {
    {amd, 0x17, 0x00, 0x2f, "znver1"},           {amd, 0x17, 0x30, 0xff, "znver2"},
    {amd, 0x19, 0x00, 0x0f, "znver3"},           {amd, 0x19, 0x20, 0x5f, "znver3"},
    {amd, 0x19, 0x10, 0xff, "znver4"},           {"HygonGenuine", 0x18, 0x00, 0xff, "znver1"},
    {intel, 6, 0x2a, 0x2d, "sandybridge"},       {intel, 6, 0x3a, 0x3a, "ivybridge"},
    {intel, 6, 0x3e, 0x3e, "ivybridge"},         {intel, 6, 0x3d, 0x3d, "broadwell"},
    {intel, 6, 0x3c, 0x46, "haswell"},           {intel, 6, 0x47, 0x47, "broadwell"},
    {intel, 6, 0x4f, 0x4f, "broadwell"},         {intel, 6, 0x56, 0x56, "broadwell"},
    {intel, 6, 0x55, 0x55, "skylake-avx512"},    {intel, 6, 0x4e, 0x5e, "skylake"},
    {intel, 6, 0x8e, 0x8e, "skylake"},           {intel, 6, 0x9e, 0x9e, "skylake"},
    {intel, 6, 0xa5, 0xa6, "skylake"},           {intel, 6, 0x6a, 0x8d, "icelake-server"},
    {intel, 6, 0xa7, 0xa7, "icelake-server"},    {"arm", 0x41, 0xd08, 0xd08, "cortex-a72"},
    {"arm", 0x41, 0xd0b, 0xd0d, "neoverse-n1"},  {"arm", 0x41, 0xd40, 0xd40, "neoverse-v1"},
    {"arm", 0x41, 0xd49, 0xd49, "neoverse-n2"},  {"arm", 0x41, 0xd4f, 0xd4f, "neoverse-v2"},
    {"arm", 0x41, 0xd83, 0xd84, "neoverse-v3"},  {"arm", 0x41, 0xd8e, 0xd8e, "neoverse-n3"},
    {"arm", 0x43, 0x0af, 0x0af, "thunderx2t99"}, {"arm", 0x46, 0x001, 0x001, "a64fx"},
    {"arm", 0x48, 0xd01, 0xd01, "tsv110"},       {"arm", 0x6d, 0xd49, 0xd49, "neoverse-n2"},
    {"arm", 0xc0, 0xac3, 0xac5, "ampere1"},
};

// Intel's Atom and Xeon Phi processors, and those with only efficiency cores. No large core's model fits
// them.
constexpr std::uint32_t small_intel_models[] = {0x4a, 0x4c, 0x4d, 0x57, 0x5a, 0x5c, 0x5d, 0x5f, 0x75, 0x7a,
                                                0x85, 0x86, 0x8a, 0x96, 0x9c, 0xaf, 0xb6, 0xbe, 0xdd};

std::string arm_bytes(std::uint32_t word) {
  return {static_cast<char>(word), static_cast<char>(word >> 8), static_cast<char>(word >> 16),
          static_cast<char>(word >> 24)};
}

}  // namespace

std::string_view llvm_processor_name(const profile::Processor& processor) {
  if (processor.vendor == intel && processor.family == 6 &&
      std::ranges::count(small_intel_models, processor.model) > 0)
    return {};
  const auto* range = std::ranges::find_if(processor_ranges, [&](const ProcessorRange& each) {
    return each.vendor == processor.vendor && each.family == processor.family &&
           each.first_model <= processor.model && processor.model <= each.last_model;
  });
  if (range != std::end(processor_ranges)) return range->name;
  if (processor.vendor == amd && processor.family > 0x19) return "znver5";
  if (processor.vendor == intel &&
      (processor.family > 15 || (processor.family == 6 && processor.model >= 0x8f)))
    return processor.vector_bits == 512 ? "sapphirerapids" : "alderlake";
  return {};
}

// LLVM gives Zen 5 the tables of Zen 4, in which even a narrow fused operation takes its port for two cycles.
void correct_costs(const profile::Processor& processor, std::span<const InstructionBytes> instructions,
                   InstructionCosts& costs) {
  using symbols::Work;
  if (costs.ports.empty() || !costs.ports.front().name.starts_with("Zn4")) return;
  const bool is_zen5 = llvm_processor_name(processor) == "znver5";
  // The laptop models, like Zen 4, run a 512-bit operation as two halves.
  const bool is_full_width = is_zen5 && (processor.model < 0x20 || processor.model >> 4 == 4);
  if (is_zen5) {
    costs.width = 8;
    for (ProcessorPorts::Port& port : costs.ports) {
      if (port.name == "Zn4ALU0123") port.units = 6;
      if (port.name == "Zn4FPSt") port.units = 2;
    }
  }
  const auto vector_loads = static_cast<std::uint32_t>(costs.ports.size());
  costs.ports.push_back({"vector loads", 2});
  for (std::size_t i = 0; i < instructions.size(); ++i) {
    const auto [address, bytes] = instructions[i];
    const symbols::Operation operation = symbols::x86_64_instructions().decode(
        {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()}, address, 0);
    InstructionCost& cost = costs.costs[i];
    if (is_zen5 && operation.work == Work::add && cost.latency == 3) --cost.latency, --cost.full_latency;
    const bool is_doubled = operation.vector_bits == 512 ? is_full_width : operation.work == Work::fused;
    // Loads don't share the ports of stores.
    if (is_zen5 && operation.memory && !operation.memory->writes && !operation.memory->gathers &&
        std::erase_if(cost.uses, [&](const InstructionCost::Use& use) {
          return costs.ports[use.port].name == "Zn4FP45" || costs.ports[use.port].name == "Zn4FPOpMask4";
        }) > 0) {
      cost.uses.push_back({vector_loads, 1});
    }
    for (InstructionCost::Use& use : cost.uses) {
      if (is_doubled && operation.work >= Work::shuffle) use.cycles = std::ceil(use.cycles / 2);
      // A 512-bit store takes both of the store ports.
      if (is_zen5 && operation.vector_bits == 512 && costs.ports[use.port].name == "Zn4FPSt")
        use.cycles = std::max(use.cycles, 2.0);
    }
  }
}

std::array<std::string, static_cast<std::size_t>(Reference::count)> reference_instructions(
    const profile::Processor& processor) {
  if (is_arm(processor) && processor.vector_bits > 128) {  // fmla, ld1d, fdiv and fsqrt of z0, z1 and z2
    return {arm_bytes(0x65e20020), arm_bytes(0xa5e0a020), arm_bytes(0x65cd8020),
            arm_bytes(0x658d8020), arm_bytes(0x65cda020), arm_bytes(0x658da020)};
  }
  if (is_arm(processor)) {  // The same of v0, v1 and v2.
    return {arm_bytes(0x4e62cc20), arm_bytes(0x3dc00020), arm_bytes(0x6e62fc20),
            arm_bytes(0x6e22fc20), arm_bytes(0x6ee1f820), arm_bytes(0x6ea1f820)};
  }
  // vfmadd231pd, vmovupd, vdivpd, vdivps, vsqrtpd and vsqrtps of zmm or ymm registers.
  if (processor.vector_bits == 512) {
    return {"\x62\xf2\xf5\x48\xb8\xc2", "\x62\xf1\xfd\x48\x10\x07", "\x62\xf1\xf5\x48\x5e\xc2",
            "\x62\xf1\x74\x48\x5e\xc2", "\x62\xf1\xfd\x48\x51\xc2", "\x62\xf1\x7c\x48\x51\xc2"};
  }
  return {"\xc4\xe2\xf5\xb8\xc2", "\xc5\xfd\x10\x07", "\xc5\xf5\x5e\xc2",
          "\xc5\xf4\x5e\xc2",     "\xc5\xfd\x51\xc2", "\xc5\xfc\x51\xc2"};
}

}  // namespace ov::analysis
