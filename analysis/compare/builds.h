// How the builds that several runs used differ in the functions that their compilers made.
#pragma once

#include <map>
#include <set>

#include "analysis/model.h"

namespace ov::analysis {

class Builds {
 public:
  // A function that some run has as machine code of its own.
  struct Definition {
    std::string_view name;
    std::string_view file;
    std::uint32_t line = 0;
  };

  // The models must outlive it.
  explicit Builds(std::span<const Model* const> models);

  // Whether some run had another build of the function's binary, or none.
  bool was_rebuilt(const Model& model, const Function& function) const;

  // Whether it is an OpenMP body that can't be paired, since the runs have different numbers of bodies in its
  // function. A body with a stray sample joins alone.
  bool joins_parent(const Model& model, const Function& function) const;

  // The function that an inlined one is a copy of. Null if every run inlined it, or if several could be
  // meant.
  const Definition* definition_of(const Model& model, const InlinedFunction& inlined) const;

 private:
  // How many OpenMP bodies a function has in each run.
  struct BodyCounts {
    explicit BodyCounts(std::size_t runs) : all(runs), well_seen(runs) {}
    std::vector<std::uint32_t> all;
    std::vector<std::uint32_t> well_seen;
  };

  std::size_t runs_;
  std::map<std::string_view, std::set<const Model*>> users_;  // By build id.
  std::map<std::string_view, BodyCounts> bodies_;             // By function.
  std::multimap<std::string_view, Definition> definitions_;   // By unqualified name.
};

// "solve" for "solve [OpenMP line 5]". Any other name stays.
std::string_view without_openmp_suffix(std::string_view name);

// A source file's name without its folder, since a rebuild is often in another. Empty for `none`.
std::string_view source_name(const Model& model, std::uint32_t file);

}  // namespace ov::analysis
