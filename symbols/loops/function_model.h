// All that is worked out from the code of one function with hot loops, or of one that calls such a function.
#pragma once

#include "symbols/inline_tree.h"
#include "symbols/loops/induction.h"
#include "symbols/loops/solver.h"

namespace ov::symbols {

struct FunctionModel {
  struct Line {
    std::string const* file = nullptr;  // Into `files`.
    std::uint32_t line = 0;
  };

  // `sampled` has the addresses of samples and of the calls above them. `inlines` may be null.
  FunctionModel(FunctionMap& functions, const Part& function, const ControlFlow& flow, InlineTree* inlines,
                const std::set<Address>& sampled, unsigned sve_bytes);
  FunctionModel(const FunctionModel&) = delete;

  // Whether the analysis would take too long. A function that only calls hot code is worth less.
  static bool is_too_large(const ControlFlow& flow, bool only_calls);

  Values& values() { return execution.values; }
  std::uint32_t parent(std::uint32_t loop) const { return body.forest.loops[loop].parent; }
  std::uint32_t header(std::uint32_t loop) const { return body.forest.loops[loop].header; }

  unsigned machine;
  std::string symbol;
  FunctionBody body;
  Execution execution;
  Induction induction;
  Solver solver;
  // By address, for the instructions of the loops that hold a sampled address.
  std::map<Address, std::string> code;
  std::map<Address, Line> lines;
  std::set<std::string> files;
  // By the address of a direct call that is sampled or is in one of those loops.
  std::map<Address, std::string> callee_symbols;
  std::map<Address, Address> callee_addresses;

 private:
  void keep_call(FunctionMap& functions, Address address);
  Line users_line(InlineTree& inlines, Address address);
};

}  // namespace ov::symbols
