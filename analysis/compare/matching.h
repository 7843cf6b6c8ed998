// Tells which functions and loops of several runs are the same, though the program was rebuilt between them.
#pragma once

#include "analysis/compare/source_profile.h"

namespace ov::analysis {

// What an object can be recognised by: hashes of its name and position, the most telling first.
struct Likeness {
  static constexpr std::size_t max_keys = 8;

  std::array<std::uint64_t, max_keys> keys{};  // 0 where it has none of that kind.
  std::string build_id;
  std::uint32_t line = 0;
  std::uint32_t heat = 0;  // Its position in its profile.
};

// Gives objects numbers from 0, the same in every run.
class Matcher {
 public:
  struct Numbers {
    std::vector<std::uint32_t> functions;  // Parallel to the profile's.
    std::vector<std::uint32_t> loops;
  };

  Numbers add(const Model& model, const SourceProfile& source);

 private:
  // As each was last seen.
  std::vector<Likeness> functions_;
  std::vector<Likeness> loops_;
};

}  // namespace ov::analysis
