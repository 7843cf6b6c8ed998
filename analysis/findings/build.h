// Findings about how the code was built and measured.
#pragma once

#include "analysis/findings/findings.h"

namespace ov::analysis {

// What a unit's DW_AT_producer says of its options. GCC records them by default, and Clang with
// -grecord-command-line.
struct BuildOptions {
  bool recorded = false;  // If not, nothing is known.
  bool gcc = false;
  bool clang = false;
  bool unoptimised = false;
  bool has_o3 = false;      // Or more, such as -Ofast.
  bool has_target = false;  // It was built for a processor beyond the architecture's baseline.
};

BuildOptions build_options(const std::string& producer);

// Whether the module came with the operating system or with Python, so that the user did not build it.
bool is_prebuilt(const Module& module);

struct Unoptimised {
  static constexpr std::string_view id = "unoptimised";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t function = 0;  // The hottest.
  bool has_others = false;
};

struct NoDebugInfo {
  static constexpr std::string_view id = "no_debug_info";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t function = 0;  // The hottest.
};

struct FewSamples {
  static constexpr std::string_view id = "few_samples";
  static void find(const Model& model, Proposals& proposals);

  enum class Cause : std::uint8_t { short_run, paused, nothing_sampled };
  Cause cause{};
};

}  // namespace ov::analysis
