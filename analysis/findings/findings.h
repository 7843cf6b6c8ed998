// How findings are made. Each kind looks at the finished model, and proposes its evidence with the wall time
// that its fault costs. The proposals that cost enough are shown, the costliest first. docs/architecture.md
// says how to add a kind.
#pragma once

#include <functional>

#include "analysis/model.h"
#include "analysis/thresholds.h"

namespace ov::analysis {

// With fewer samples, no share of the time is known to better than 10 points.
inline constexpr std::uint64_t least_samples = 100;

// What a fault costs the run.
struct Cost {
  double time = 0;  // Wall time. It ranks the finding.
  // With no basis, `time` is only a guess for ranking, and no saving is reported.
  std::optional<SavingBasis> basis;
  // The share of the run from which the finding is shown. With 0 it is shown whatever it costs.
  double least_share = threshold::worth_fixing;
  // Whether `time` includes waiting for a CPU. If not, it is compared with the run less that waiting.
  bool includes_cpu_wait = false;
  std::vector<std::string_view> replaces;  // The ids of findings that say less about the same fault.
};

struct Proposal {
  Finding finding;
  Cost cost;
};

using Proposals = std::vector<Proposal>;

Verdict judge(const Model& model);

// The wall time saved if each process were quicker by its `cost`. A launch gains only what its slowest
// process does, and `span` is the time by which they are compared.
double saving_of(const Model& model, const std::function<double(const ProcessTime&)>& cost,
                 Micros ProcessTime::*span = &ProcessTime::own_time);

// The process with the largest positive `cost`, as an index into Workers::processes, or `none`.
std::uint32_t costliest_process(const Model& model, const std::function<double(const ProcessTime&)>& cost);

// The largest `time`, a member or a function of a ThreadTime, over a process's workers.
double longest(const Model& model, const ProcessTime& process,
               const std::function<Micros(const ThreadTime&)>& time);

// The share of the time that workers wanted a CPU in which they had one, from 0 to 1.
double cpu_share(const Model& model);

// The part of a `wait` for other workers that would remain if all had a CPU, when those others went without
// one for `cpu_wait`. `share_with_cpu` is cpu_share().
double wait_beyond_contention(double wait, double cpu_wait, double share_with_cpu);

// Launches that run at the same time can't each save their share of the job's time. This scales their sum.
double sequential_share(const Model& model);

// Whether it is a named call between MPI_Init and MPI_Finalize.
bool is_exchange(const MpiCall& call);

}  // namespace ov::analysis
