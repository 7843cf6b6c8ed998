// Findings about hot loops. Each loop gets at most one, which follows from its limit.
#pragma once

#include "analysis/findings/findings.h"

namespace ov::analysis {

struct LoopEvidence {
  std::uint32_t hot_loop = 0;  // Into HotLoops::loops: the one of this kind that costs most.
  bool has_others = false;     // Other loops have the same fault.
};

struct StridedAccess : LoopEvidence {
  static constexpr std::string_view id = "strided_access";
  static void find(const Model& model, Proposals& proposals);
};

struct ChainedLoop : LoopEvidence {
  static constexpr std::string_view id = "dependency_chain";
  static void find(const Model& model, Proposals& proposals);
};

struct SlowArithmetic : LoopEvidence {
  static constexpr std::string_view id = "slow_arithmetic";
  static void find(const Model& model, Proposals& proposals);
};

struct MemoryBound : LoopEvidence {
  static constexpr std::string_view id = "memory_bound";
  static void find(const Model& model, Proposals& proposals);
};

struct NarrowVectors : LoopEvidence {
  static constexpr std::string_view id = "narrow_vectors";
  static void find(const Model& model, Proposals& proposals);
};

struct ShortLoop : LoopEvidence {
  static constexpr std::string_view id = "short_loop";
  static void find(const Model& model, Proposals& proposals);
};

struct ScalarLoop : LoopEvidence {
  static constexpr std::string_view id = "scalar_loop";
  static void find(const Model& model, Proposals& proposals);
};

// Whether multiplying by reciprocals would take a good part off the loop's bound.
bool gains_by_reciprocals(const HotLoop& loop);

// Whether the loop's code shows nothing that stands in the way of vectors, other than how it was built.
bool only_lacks_options(const HotLoop& loop);

}  // namespace ov::analysis
