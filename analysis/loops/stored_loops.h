// Brings together what the hosts in the scope recorded of each hot loop.
#pragma once

#include <map>
#include <memory>

#include "analysis/steps.h"
#include "symbols/loops/operation.h"

namespace ov::analysis {

struct StoredLoop {
  // Of the host with most time in it.
  const profile::ModuleLoops* module = nullptr;
  const profile::HotLoop* record = nullptr;
  const profile::Processor* processor = nullptr;
  std::vector<symbols::Operation> operations;  // Parallel to the record's instructions.
  std::vector<std::string_view> bytes;         // Likewise.
  // Over the scope's threads.
  std::optional<double> trip_count;
  bool has_fixed_trip_count = false;
  std::optional<double> iterations_per_s;     // Of the machine loop.
  std::optional<double> iterations_per_call;  // Likewise, if the scope's hosts agree.
  // Holds `record` where an excerpt has only its code.
  std::shared_ptr<const profile::HotLoop> reduced_record;
};

// By index into Model::loops.
std::map<std::uint32_t, StoredLoop> find_stored_loops(const Model& model, const Inputs& in);

// From the code table's numbering of loops to the model's, or `none`.
std::vector<std::uint32_t> model_loop_numbers(const Model& model, const Inputs& in);

}  // namespace ov::analysis
