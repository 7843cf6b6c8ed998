#pragma once

#include "profile/loops/hot_loop.h"
#include "symbols/loops/sampled_stacks.h"
#include "symbols/resolve.h"

namespace ov::symbols {

struct NamesAndLoops {
  std::vector<profile::ModuleNames> names;  // As resolve() gives them.
  std::vector<profile::ModuleLoops> loops;  // Of the modules that have hot ones.

  static void fields(auto& self, auto&& field) {
    field(1, self.names);
    field(2, self.loops);
  }
};

// Fills `models`. They are the caller's, since freeing them is slow, and a process that is about to end need
// not.
NamesAndLoops resolve_with_loops(std::vector<Request> requests, const RegisterSamples& samples,
                                 std::vector<ModuleModels>& models);

}  // namespace ov::symbols
