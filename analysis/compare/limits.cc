// What makes the largest run slower than the reference, scaled perfectly.
//
// Every loss is wall time: what something takes there, less what it would take. Work comes first, since work
// that is serial or uneven makes other threads and ranks wait. That waiting is taken off the time in MPI and
// in OpenMP, and only the rest is a limit of its own.
#include <algorithm>
#include <cmath>

#include "analysis/compare/figures.h"
#include "analysis/findings/findings.h"

namespace ov::analysis {
namespace {

constexpr std::size_t most_limits = 10;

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
  explicit LimitFinder(const Study& study)
      : study_(study),
        first_(study.runs.front().model),
        last_(study.runs[study.largest_run].model),
        ideal_(study.runs[study.largest_run].ideal_speedup.value_or(1)),
        wall_(static_cast<double>(last_.run.wall)),
        unexplained_(loss([](const Model& model) { return model.run.wall; })) {}

  std::vector<Limit> find() {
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
    std::ranges::stable_sort(limits_, std::greater(), &Limit::lost);
    limits_.resize(std::min(limits_.size(), most_limits));
    return std::move(limits_);
  }

 private:
  using Kind = Limit::Kind;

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

  bool add(Limit limit) {
    if (wall_ == 0 || limit.lost < threshold::listed_limit * wall_) return false;
    unexplained_ -= limit.lost;
    limit.lost_pct = percent(limit.lost, wall_);
    limits_.push_back(limit);
    return true;
  }

  // How far chance lifts the largest of `count` sampled times above their mean.
  static double chance_lift(double weight, double time, double count) {
    return std::sqrt(2 * std::log(std::max(count, 1.0)) * sampling_variance(weight, time, 1));
  }

  void add_work(std::uint32_t number) {
    const StudyObject& function = study_.functions[number];
    const InRun& before = function.runs.front();
    const InRun& after = function.runs[study_.largest_run];
    const double lost = after.time - before.time / ideal_;
    const double ranks = rank_count(last_);
    const double threads = study_.figures(function, study_.largest_run)->threads;
    const double weight = sample_weight(last_, study_.figures(function, study_.largest_run));
    const double first_weight = sample_weight(first_, study_.figures(function, 0));
    const double variance =
        sampling_variance(weight, after.time, ranks) +
        sampling_variance(first_weight, before.time, rank_count(first_)) / (ideal_ * ideal_);
    const bool is_serial =
        threads <= ranks && last_.run.workers / ranks > first_.run.workers / rank_count(first_);
    const bool is_surely_serial = is_serial && after.time >= threshold::samples_of_serial_work * weight;
    if (!is_surely_serial &&
        lost <= 2 * std::sqrt(variance) + chance_lift(weight, after.time, threads / ranks))
      return;

    const bool is_repeated = study_.scaling == Scaling::strong && threads >= last_.run.workers &&
                             std::abs(after.time - before.time) < threshold::repeated_work * before.time;
    const Kind kind = is_serial ? Kind::serial : is_repeated ? Kind::repeated : Kind::function;
    if (!add({.kind = kind, .lost = lost, .function = number})) return;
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
    if (excess <= 2 * chance_lift(sample_weight(last_, &figures), figures.scaling_time, rank_count(last_)))
      return;
    const double lost = std::min(excess, mpi_wait_ + mpi_sleep_);
    if (!add({.kind = Kind::imbalance, .lost = lost, .function = number})) return;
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
    const double weight = heaviest_sample_weight(last_);
    for (const MpiCall& call : last_.mpi.calls) {
      const double lost = share * call_loss(call);
      if (lost <= 2 * std::sqrt(sampling_variance(weight, call.ranks.mean, rank_count(last_)))) continue;
      add({.kind = Kind::mpi_call,
           .lost = lost,
           .call = static_cast<std::uint32_t>(&call - last_.mpi.calls.data()),
           .time = call.ranks.mean,
           .is_partly_imbalance = share < 1});
    }
  }

  void add_time_outside_code() {
    const auto outside_window = [](const Model& model) {
      return model.run.wall - std::min(model.run.wall, model.run.window + model.quality.paused);
    };
    add({.kind = Kind::startup,
         .lost = loss(outside_window),
         .time = static_cast<double>(outside_window(last_))});
    const auto preempted = [](const Model& model) {
      return mean_over_workers(model, [](const Thread& each) { return each.activity.preempted.value_or(0); });
    };
    add({.kind = Kind::cpu_contention,
         .lost = std::min(loss(preempted), unexplained_),
         .time = preempted(last_)});
    add({Kind::mpi_off_cpu, std::min(mpi_sleep_, unexplained_)});
    add({Kind::openmp, std::min(openmp_wait_, unexplained_)});
    if (unexplained_ >= threshold::listed_unexplained * wall_) add({Kind::unexplained, unexplained_});
  }

  const Study& study_;
  const Model& first_;
  const Model& last_;
  double ideal_;
  double wall_;
  // What is left of the run's loss, and of its waiting, once the limits so far are taken off.
  double unexplained_;
  double mpi_wait_ = 0;
  double mpi_sleep_ = 0;  // Off the CPU, or in MPI_Finalize.
  double openmp_wait_ = 0;
  std::vector<Limit> limits_;
};

}  // namespace

std::vector<Limit> find_limits(const Study& study) {
  return LimitFinder(study).find();
}

}  // namespace ov::analysis
