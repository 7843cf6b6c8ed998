// Named lists of events, by processor family.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace ov::collector {

struct PresetEvent {
  std::string_view name;
  // The vendor's code, for a processor that is newer than libpfm4. 0 for the kernel's generic events.
  std::uint64_t code = 0;
  double flops = 0;           // In one count.
  bool per_128_bits = false;  // `flops` holds for each 128 bits of the SVE vector length.
};

// One name may stand in several rows. The first that fits the processor applies.
struct Preset {
  std::string_view names;  // Separated by spaces, as are the processors.
  // Shell patterns for libpfm4's name of the processor or, where it has none, for Processor::names.
  std::string_view processors;
  std::string_view description;
  std::span<const PresetEvent> events;
};

std::span<const Preset> presets();

}  // namespace ov::collector
