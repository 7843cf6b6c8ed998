// What makes the largest run slower than the reference, scaled perfectly.
//
// Every loss is wall time: what something takes there, less what it would take. Work comes first, since work
// that is serial or uneven makes other threads and ranks wait. That waiting is taken off the time in MPI and
// in OpenMP, and only the rest is a limit of its own.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/compare/figures.h"
#include "analysis/findings/findings.h"

namespace ov::analysis {
namespace {

constexpr double least_limit_pct = 1;
constexpr std::size_t most_limits = 10;
// This many samples on one thread, with none on the others, are no accident.
constexpr double samples_of_serial_work = 8;

double mean_over_workers(const Model& model, const auto& get) {
  double sum = 0;
  for (const Thread& thread : model.threads) {
    if (thread.worker) sum += static_cast<double>(get(thread));
  }
  return sum / std::max(model.run.workers, 1U);
}

// The mean rank's, whether it runs there or not.
double wall_in_mpi(const Model& model) {
  const Efficiency& efficiency = model.efficiency;
  const double inside_ranks = efficiency.thread_balance.value_or(0);
  return inside_ranks > 0
             ? static_cast<double>(model.run.window) * (1 - efficiency.parallel.value_or(0) / inside_ranks)
             : 0;
}

class LimitFinder {
 public:
  explicit LimitFinder(Study& study)
      : study_(study),
        first_(study.runs.front().model),
        last_(study.runs[study.largest_run].model),
        ideal_(study.runs[study.largest_run].ideal_speedup.value_or(1)),
        wall_(static_cast<double>(last_.run.wall)),
        unexplained_(loss([](const Model& model) { return model.run.wall; })) {}

  void find() {
    for (const MpiCall& call : last_.mpi.calls) mpi_wait_ += call_loss(call);
    const double all_mpi_wait = mpi_wait_;
    mpi_sleep_ = std::max(0.0, loss(wall_in_mpi) - mpi_wait_);
    openmp_wait_ = loss([](const Model& model) {
      return mean_over_workers(model,
                               [](const Thread& each) { return each.categories[index(Category::omp)]; });
    });
    for (std::uint32_t i = 0; i < study_.functions.size(); ++i) {
      if (study_.functions[i].waiting || study_.figures(study_.functions[i], study_.largest_run) == nullptr)
        continue;
      add_work(i);
      add_imbalance(i);
    }
    if (mpi_wait_ > 0) add_mpi_calls(mpi_wait_ / all_mpi_wait);
    add_time_outside_code();
    std::ranges::stable_sort(study_.limits, std::greater(), &Limit::lost);
    study_.limits.resize(std::min(study_.limits.size(), most_limits));
  }

 private:
  double loss(const auto& get) const {
    return std::max(0.0, static_cast<double>(get(last_)) - static_cast<double>(get(first_)) / ideal_);
  }

  // The same for a figure of a function's, which is 0 where it did not run.
  double loss_in(const StudyObject& function, const auto& get) const {
    return loss([&](const Model& model) {
      const CodeFigures* figures = study_.figures(function, &model == &first_ ? 0 : study_.largest_run);
      return figures == nullptr ? 0 : get(*figures, model);
    });
  }

  bool add(std::string kind, std::string name, double lost, std::string evidence,
           std::uint32_t function = none) {
    if (percent(lost, wall_) < least_limit_pct) return false;
    unexplained_ -= lost;
    study_.limits.push_back(
        {std::move(kind), std::move(name), function, lost, percent(lost, wall_), std::move(evidence)});
    return true;
  }

  // How far chance lifts the largest of `count` sampled times above their mean.
  double chance_lift(double time, double count) const {
    return std::sqrt(2 * std::log(std::max(count, 1.0)) * sampling_variance(last_, time, 1));
  }

  void add_work(std::uint32_t number) {
    const StudyObject& function = study_.functions[number];
    const InRun& before = function.runs.front();
    const InRun& after = function.runs[study_.largest_run];
    const double lost = after.time - before.time / ideal_;
    const double ranks = rank_count(last_);
    const double threads = study_.figures(function, study_.largest_run)->threads;
    const double variance = sampling_variance(last_, after.time, ranks) +
                            sampling_variance(first_, before.time, rank_count(first_)) / (ideal_ * ideal_);
    const bool is_serial =
        threads <= ranks && last_.run.workers / ranks > first_.run.workers / rank_count(first_);
    const bool is_surely_serial = is_serial && after.time >= samples_of_serial_work * sample_weight(last_);
    if (!is_surely_serial && lost <= 2 * std::sqrt(variance) + chance_lift(after.time, threads / ranks))
      return;

    std::string kind = "function";
    std::string evidence =
        before.time > 0
            ? fmt::format("It takes {} where perfect scaling would take {}: its efficiency is {:.2f}.",
                          duration_text(after.time), duration_text(before.time / ideal_),
                          after.efficiency.value_or(0))
            : fmt::format("It takes {}, and took no time in {}.", duration_text(after.time),
                          study_.runs[0].name);
    if (is_serial) {
      kind = "serial";
      evidence += last_.run.ranks > 1 ? " It is serial: one thread of a rank runs it while the others wait."
                                      : " It is serial: one thread runs it while the others wait.";
    } else if (study_.scaling == Scaling::strong && threads >= last_.run.workers &&
               std::abs(after.time - before.time) < 0.2 * before.time) {
      kind = "repeated";
      evidence += " It does not shrink, as when every worker repeats the same work.";
    }
    if (!add(kind, function.name, lost, evidence, number)) return;
    openmp_wait_ -= loss_in(function, [](const CodeFigures& figures, const Model& model) {
      return figures.scaling_time - static_cast<double>(figures.time) / std::max(model.run.workers, 1U);
    });
  }

  // T is a mean over ranks, so it hides work that only some ranks do.
  void add_imbalance(std::uint32_t number) {
    const StudyObject& function = study_.functions[number];
    const CodeFigures& figures = *study_.figures(function, study_.largest_run);
    const double excess = loss_in(function, [](const CodeFigures& each, const Model&) {
      return static_cast<double>(each.max_inclusive) - each.scaling_time;
    });
    if (excess <= 2 * chance_lift(figures.scaling_time, rank_count(last_))) return;
    const double lost = std::min(excess, mpi_wait_ + mpi_sleep_);
    const std::string evidence = fmt::format(
        "It is uneven over the ranks: {} on the slowest and {} on average, so the others wait in MPI.",
        duration_text(static_cast<double>(figures.max_inclusive)), duration_text(figures.scaling_time));
    if (!add("imbalance", function.name, lost, evidence, number)) return;
    mpi_sleep_ -= std::max(0.0, lost - mpi_wait_);
    mpi_wait_ -= std::min(lost, mpi_wait_);
  }

  double call_loss(const MpiCall& call) const {
    if (!is_exchange(call)) return 0;
    return loss([&](const Model& model) {
      const auto same = std::ranges::find(model.mpi.calls, call.name, &MpiCall::name);
      // A rank's threads are summed there, and several may be in the call at once.
      return same == model.mpi.calls.end() ? 0
                                           : std::min(same->ranks.mean, static_cast<double>(model.run.wall));
    });
  }

  void add_mpi_calls(double share) {
    for (const MpiCall& call : last_.mpi.calls) {
      const double lost = share * call_loss(call);
      if (lost <= 2 * std::sqrt(sampling_variance(last_, call.ranks.mean, rank_count(last_)))) continue;
      add("mpi", call.name, lost,
          fmt::format("Ranks spend {} in it on average{}.", duration_text(call.ranks.mean),
                      share < 1 ? "; the part that waits for uneven work is charged to that work" : ""));
    }
  }

  void add_time_outside_code() {
    const auto outside_window = [](const Model& model) {
      return model.run.wall - std::min(model.run.wall, model.run.window + model.quality.paused);
    };
    add("startup", "start-up and shutdown", loss(outside_window),
        fmt::format("The run spends {} {}.", duration_text(static_cast<double>(outside_window(last_))),
                    last_.run.ranks > 0 ? "in the launcher, before MPI_Init returns or after MPI_Finalize"
                                        : "before the program starts or after it ends"));
    const auto preempted = [](const Model& model) {
      return mean_over_workers(model, [](const Thread& each) { return each.activity.preempted.value_or(0); });
    };
    add("cpu_contention", "waiting for a CPU", std::min(loss(preempted), unexplained_),
        fmt::format("Workers are ready but have no CPU for {} on average. Check the binding, and what else "
                    "runs there.",
                    duration_text(preempted(last_))));
    add("mpi", "waiting in MPI off the CPU", std::min(mpi_sleep_, unexplained_),
        "Ranks sleep there, yield a CPU that they share, or reach MPI_Finalize early. --clock wall shows in "
        "which calls.");
    add("openmp", "the OpenMP runtime", std::min(openmp_wait_, unexplained_),
        "Threads spend it in barriers and scheduling, beyond what serial or uneven functions explain.");
    // Losses too small to name add up here too, so only a large rest says anything.
    if (percent(unexplained_, wall_) >= 10) {
      add("off_cpu", "time that no one function explains", unexplained_,
          "Workers are blocked, or it is spread over many small functions. --clock wall counts blocked "
          "time.");
    }
  }

  Study& study_;
  const Model& first_;
  const Model& last_;
  double ideal_;
  double wall_;
  // What is left of the run's loss, and of its waiting, once the limits so far are taken off.
  double unexplained_;
  double mpi_wait_ = 0;
  double mpi_sleep_ = 0;  // Off the CPU, or in MPI_Finalize.
  double openmp_wait_ = 0;
};

}  // namespace

void explain_scaling(Study& study) {
  LimitFinder(study).find();
  const StudyRun& first = study.runs.front();
  const StudyRun& last = study.runs[study.largest_run];
  if (last.speedup && last.efficiency) {
    const std::string wall = duration_text(static_cast<double>(last.model.run.wall));
    study.verdict =
        fmt::format("From {} to {} workers {}, an efficiency of {:.2f}. ", first.workers, last.workers,
                    study.scaling == Scaling::weak
                        ? fmt::format("the wall time goes from {} to {}",
                                      duration_text(static_cast<double>(first.model.run.wall)), wall)
                        : fmt::format("the speed-up is {:.2f} of an ideal {:g}", *last.speedup,
                                      std::round(100 * last.ideal_speedup.value_or(1)) / 100),
                    *last.efficiency);
  }
  study.verdict += study.limits.empty()
                       ? "Nothing loses more time than sampling explains."
                       : fmt::format("What limits scaling most is {}, which loses {}.", study.limits[0].name,
                                     duration_text(study.limits[0].lost));
  const auto work =
      std::ranges::find_if(study.limits, [](const Limit& limit) { return limit.function != none; });
  if (work != study.limits.end() && work != study.limits.begin())
    study.verdict +=
        fmt::format(" Of the functions, {} loses most: {}.", work->name, duration_text(work->lost));
}

}  // namespace ov::analysis
