// The verdict where no run is larger than the first.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/compare/figures.h"

namespace ov::analysis {
namespace {

std::string wall_change_text(const Study& study, const Change& change) {
  const StudyRun& before = study.runs[0];
  const StudyRun& after = study.runs[1];
  return fmt::format("From {} to {} the wall time went from {} to {} ({:+.1f}%{}).", before.name, after.name,
                     duration_text(static_cast<double>(before.model.run.wall)),
                     duration_text(static_cast<double>(after.model.run.wall)), change.pct.value_or(0),
                     change.within_error() ? ", within the spread of the repeats" : "");
}

// Keeps the largest change that sampling does not explain.
class LargestChange {
 public:
  explicit LargestChange(const Study& study) : runs_(study.runs) {}

  // Each time is one thread's or, if `is_mean`, a mean over ranks.
  void offer(std::string_view subject, double before, double after, bool is_mean = true) {
    const auto variance = [&](const Model& model, double time) {
      return sampling_variance(model, time, is_mean ? rank_count(model) : 1);
    };
    const Change change =
        change_of(before, after, variance(runs_[0].model, before) + variance(runs_[1].model, after));
    if (change.within_error() || std::abs(change.difference) <= largest_) return;
    largest_ = std::abs(change.difference);
    text =
        fmt::format("{} changed most, from {} to {}.", subject, duration_text(before), duration_text(after));
  }

  // Work that changes on all ranks changes about as much on the slowest.
  bool outweighs(const LargestChange& other) const { return largest_ > 2 * other.largest_; }

  std::string text;

 private:
  const std::vector<StudyRun>& runs_;
  double largest_ = 0;
};

// Waiting changes because work does, so it is named only where no work did. Dividing the work anew leaves T
// as it was, and shows in the slowest thread.
std::string largest_change_text(const Study& study) {
  LargestChange work(study), balance(study), waiting(study);
  for (const StudyObject& function : study.functions) {
    if (function.waiting) continue;
    work.offer(function.name, function.runs[0].time, function.runs[1].time);
    const auto slowest = [&](std::size_t run) {
      const Metrics* metrics = study.metrics(function, run);
      return metrics == nullptr ? 0 : static_cast<double>(metrics->max_inclusive);
    };
    balance.offer("The slowest thread's time in " + function.name, slowest(0), slowest(1), false);
  }
  std::map<std::string_view, std::array<double, 2>> waits;
  for (std::size_t run = 0; run < 2; ++run) {
    const Model& model = study.runs[run].model;
    for (const MpiCall& call : model.mpi.calls) waits[call.name][run] = call.ranks.mean;
    waits["A worker's time in the OpenMP runtime"][run] =
        static_cast<double>(model.categories[index(Category::omp)].time) / std::max(model.run.workers, 1U);
  }
  for (const auto& [name, times] : waits) waiting.offer(name, times[0], times[1]);
  const LargestChange& cause = balance.outweighs(work) ? balance : work;
  if (!cause.text.empty()) return cause.text;
  return waiting.text.empty() ? "No function changed by more than the sampling error." : waiting.text;
}

}  // namespace

void explain_change(Study& study) {
  const auto wall = [](const StudyRun& run) { return static_cast<double>(run.model.run.wall); };
  if (study.runs.size() == 1) {
    study.verdict =
        fmt::format("{} is the only run, so there is nothing to compare yet.", study.runs[0].name);
  } else if (study.before_after) {
    const auto first = study.runs[0].repeats.deviation, second = study.runs[1].repeats.deviation;
    std::optional<double> variance;
    if (first && second) variance = *first * *first + *second * *second;
    study.wall_change = change_of(wall(study.runs[0]), wall(study.runs[1]), variance);
    study.verdict = wall_change_text(study, *study.wall_change) + ' ' + largest_change_text(study);
  } else {
    const auto [fastest, slowest] = std::ranges::minmax_element(study.runs, {}, wall);
    study.verdict = fmt::format("{} is the fastest run, at {}, and {} the slowest, at {}.", fastest->name,
                                duration_text(wall(*fastest)), slowest->name, duration_text(wall(*slowest)));
    const auto is_smaller = [&](const StudyRun& run) {
      return run.workers > 0 && run.workers < study.runs[0].workers;
    };
    if (std::ranges::any_of(study.runs, is_smaller))
      study.verdict += " The first run is the reference: name the smallest first to see what limits scaling.";
  }
}

}  // namespace ov::analysis
