// From a host's register samples to the records of its hot loops.
#pragma once

#include "profile/names.h"
#include "symbols/loops/sampled_stacks.h"

namespace ov::symbols {

// What naming a module does for the loop analysis, while it has each function's code at hand.
struct ModelRequest {
  // The addresses in the innermost frames of the samples, with their shares of the time.
  std::map<Address, double> shares;
  std::map<Address, double> own_shares;    // The same, for the sampled instruction alone.
  std::map<Address, std::size_t> samples;  // How many samples each of `shares` stands for.
  unsigned sve_bytes = 0;
  ModuleModels models;

  // Whether a function with these sampled addresses could hold a hot loop.
  bool is_hot(std::span<const Address> addresses) const;
  // Adds a model if the function is hot enough. `sites` are all that are sampled in it.
  void consider(FunctionMap& functions, const Part& function, const ControlFlow& flow, InlineTree* inlines,
                const std::vector<profile::Site*>& sites);
};

// One for each of `modules` modules.
std::vector<ModelRequest> request_models(const RegisterSamples& samples, std::size_t modules);

// One for each module's models, without the module itself.
std::vector<profile::ModuleLoops> measure_hot_loops(const RegisterSamples& samples,
                                                    std::vector<ModuleModels>& models);

}  // namespace ov::symbols
