// What bounds the run, and which findings are worth the user's time.
#include <algorithm>
#include <numeric>
#include <set>

#include "analysis/findings/kinds.h"

namespace ov::analysis {
namespace {

constexpr std::size_t most_findings = 5;

// By TimePart. Time that could not be placed bounds nothing.
constexpr std::array bound_of_part{Bound::compute, Bound::mpi,       Bound::openmp,
                                   Bound::io,      Bound::kernel,    Bound::cpu_contention,
                                   Bound::sleep,   Bound::processes, Bound::process_start};

void find_bound(const Model& model, Verdict& verdict) {
  const Workers& workers = model.workers;
  const auto placed = std::span(workers.parts_pct).first(bound_of_part.size());
  const auto other = std::max_element(placed.begin() + 1, placed.end());
  const auto chief =
      *other > placed[0] || *other >= 100 * threshold::outweighs_computing ? other : placed.begin();
  const Bound bound = bound_of_part[chief - placed.begin()];
  const double unplaced = workers.pct(TimePart::unplaced_cpu) + workers.pct(TimePart::unplaced_blocked);
  const bool needs_samples = bound != Bound::io && bound != Bound::sleep;
  verdict.too_short = workers.total < threshold::shortest_rated ||
                      (needs_samples && model.quality.samples < threshold::samples_for_verdict &&
                       workers.pct(TimePart::unplaced_blocked) < *chief);
  // Placed, that much time could have been the bound by itself.
  const bool unplaced_decides =
      unplaced >= (bound == Bound::compute ? std::min(*chief, 100 * threshold::outweighs_computing) : *chief);
  if (!verdict.too_short && !unplaced_decides) verdict.bound = bound;

  const Run& run = model.run;
  const Micros outside = excess(run.wall, run.window + model.quality.paused);
  verdict.window_is_short =
      outside > std::max<Micros>(run.window / 2, threshold::outside_window) && model.level == Level::cluster;
}

template <class... Kind>
Proposals gather_proposals(const Model& model, std::type_identity<std::variant<Kind...>>) {
  Proposals proposals;
  (Kind::find(model, proposals), ...);
  return proposals;
}

// How long the window would be if no worker had to wait for a CPU.
double window_without_cpu_wait(const Model& model) {
  const auto window = static_cast<double>(model.run.window);
  const double cpu_wait = saving_of(
      model, [&](const ProcessTime& process) { return longest(model, process, &ThreadTime::without_cpu); },
      &ProcessTime::window);
  return std::max(window - cpu_wait, window * cpu_share(model));
}

std::vector<Finding> choose_findings(const Model& model) {
  Proposals proposals = gather_proposals(model, std::type_identity<Kinds>());
  if (model.now.stall)
    std::erase_if(proposals, [](const Proposal& each) { return each.finding.id != Hang::id; });
  const double uncontended = window_without_cpu_wait(model);
  std::erase_if(proposals, [&](const Proposal& proposal) {
    const Cost& cost = proposal.cost;
    const double whole = cost.includes_cpu_wait ? static_cast<double>(model.run.window) : uncontended;
    return cost.least_share > 0 && cost.time < std::max(threshold::least_saving, cost.least_share * whole);
  });
  std::set<std::string_view> replaced;
  for (const Proposal& proposal : proposals)
    replaced.insert(proposal.cost.replaces.begin(), proposal.cost.replaces.end());
  std::erase_if(proposals, [&](const Proposal& proposal) { return replaced.contains(proposal.finding.id); });
  std::ranges::stable_sort(proposals, std::greater(),
                           [](const Proposal& proposal) { return proposal.cost.time; });

  std::vector<Finding> findings;
  for (auto& [finding, cost] : proposals) {
    const Micros time = std::min(static_cast<Micros>(cost.time), model.run.wall);
    if (cost.basis && time > 0) finding.saving = {time, percent(time, model.run.wall), *cost.basis};
    if (findings.size() < most_findings) {
      findings.push_back(std::move(finding));
    } else if (finding.id == FewSamples::id) {  // It puts the others in doubt, so it is never left out.
      findings.back() = std::move(finding);
    }
  }
  return findings;
}

}  // namespace

Verdict judge(const Model& model) {
  Verdict verdict;
  find_bound(model, verdict);
  // A part of a team can't show what the team waits for.
  if (model.level != Level::thread) verdict.findings = choose_findings(model);
  const auto startup = std::ranges::find(verdict.findings, SlowStartup::id, &Finding::id);
  if (startup != verdict.findings.end() && startup->saving && startup->saving->time > model.run.window)
    verdict.bound = Bound::startup;
  return verdict;
}

}  // namespace ov::analysis
