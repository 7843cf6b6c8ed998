#pragma once

#include "analysis/now/now_model.h"
#include "analysis/steps.h"

namespace ov::analysis {

struct NowRecords {
  std::vector<profile::Now> records;
  std::vector<std::string> warnings;
};

NowRecords read_now_records(const Experiment& experiment);

// What else is known of the job's processes.
struct KnownJob {
  const Experiment& experiment;
  const Sums& sums;
  const Scope& scope;
  const std::vector<World>& worlds;
  const std::vector<Process>& processes;
  const ProcessIndex& index;
};

Now describe_now(const NowRecords& read, const KnownJob& job);
Now describe_now(const Model& model, const Inputs& in);

// Groups these threads by stack. Ignored threads come last, and otherwise the smallest groups first.
std::vector<NowGroup> group_by_stack(const Now& now, const std::vector<std::uint32_t>& threads);

}  // namespace ov::analysis
