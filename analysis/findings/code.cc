// Findings about what the workers' own code does, and how it was built.
#include <fmt/format.h>

#include <sstream>

#include "analysis/aggregate/scale_to_clocks.h"
#include "analysis/findings/findings.h"
#include "profile/file.h"

namespace ov::analysis {
namespace {

// Guesses, which docs/metrics.md states.
constexpr double vector_gain = 0.25;
constexpr double optimiser_gain = 0.5;

// The call with most of some time: the library's first named function, and the application's line that called
// it.
struct Culprit {
  std::string text;
  std::uint32_t function = none;
  Category category = Category::system;
  bool own_code = false;  // The application's own instruction entered the kernel.
};

// One column of a team's workers' cells, by path. The sums only have all processes together, where a child
// that waits for the team could outweigh it, so this reads the team's own file again.
std::vector<Micros> team_time_by_path(const Draft& draft, const Team& team, Metric metric) {
  std::vector<Micros> times(draft.aggregate.attributions.size());
  profile::Process process;
  try {
    process =
        profile::read_file<profile::Process>(draft.experiment.files[draft.processes[team.process]->file].path)
            .record;
  } catch (const profile::Error&) {
    return times;
  }
  scale_to_clocks(process);
  const std::vector<std::uint32_t> paths = draft.aggregate.find_paths(process);
  const Phase window = process.status.mpi_init ? Phase::main : Phase::startup;
  const auto serial = [](const ThreadSums* worker) { return worker->facts.serial; };
  for (const profile::Thread& thread : process.threads) {
    if (!std::ranges::binary_search(team.workers, thread.serial, {}, serial)) continue;
    for (const profile::Cell& cell : thread.cells) {
      if (cell.phase == window && cell.metric == metric) times[paths[cell.context]] += cell.amount;
    }
  }
  return times;
}

Culprit find_culprit(const Draft& draft, const Team& team, Metric metric,
                     const std::function<bool(Category)>& wanted) {
  const ProfileAggregate& aggregate = draft.aggregate;
  const std::vector<Micros> times = team_time_by_path(draft, team, metric);
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, std::uint32_t, Category>, Micros> sums;
  std::vector<std::uint32_t> entry(times.size(), none);
  for (std::size_t i = 1; i < times.size(); ++i) {
    const PathAttribution& attribution = aggregate.attributions[i];
    const std::uint32_t above = entry[aggregate.sums.paths[i].key.parent];
    if (attribution.site != attribution.own_site) {
      const bool has_name =
          above != none && draft.model.functions[above].kind != profile::FunctionKind::unnamed;
      entry[i] = !has_name && !attribution.starting ? draft.function_at[attribution.function] : above;
    }
    if (times[i] == 0 || attribution.own_site == none || !wanted(attribution.kernel_category)) continue;
    const SourceLocation place = draft.location_of(attribution.own_site);
    sums[{place.function, place.line, place.file, entry[i], attribution.kernel_category}] += times[i];
  }
  const auto most = std::ranges::max_element(sums, {}, [](const auto& sum) { return sum.second; });
  if (most == sums.end()) return {"code that could not be placed"};
  const auto [function, line, file, callee, category] = most->first;
  const std::string place = place_text(draft.model, {function, file, line});
  return {callee == none ? place : place_text(draft.model, {callee}) + ", called from " + place, function,
          category, callee == none};
}

bool is_own_category(Category category) {
  return category != Category::mpi && category != Category::omp;
}

// A cost that each team has, as a saving, and as the largest that any team has.
struct TeamCost {
  double saving = 0;
  double largest = 0;
  const Team* team = nullptr;

  TeamCost(const Draft& draft, const std::function<double(const Team&)>& cost) {
    saving = saving_of(draft, [&](const Team& each) {
      const double value = cost(each);
      if (value > largest) largest = value, team = &each;
      return value;
    });
  }

  std::string text(const Model& model) const {
    return fmt::format("{} of {} in {}", duration_text(largest), duration_text(team->window),
                       process_text(model, team->process));
  }
};

void suspect_blocking(const Draft& draft, Suspicions& found) {
  const TeamCost io(draft, [&](const Team& team) {
    Micros most = 0;
    for (const ThreadSums* thread : team.workers) most = std::max(most, draft.waits_of(team, *thread).io);
    return static_cast<double>(most);
  });
  if (io.saving > 0) {
    const Culprit culprit =
        find_culprit(draft, *io.team, Metric::blocked, [](Category c) { return c == Category::io; });
    found.push_back(
        {{.kind = FindingKind::blocked_io,
          .title = "The job waits for I/O",
          .evidence = fmt::format("A worker is blocked in I/O for {}, mostly in {}.", io.text(draft.model),
                                  culprit.text),
          .advice = fmt::format(
              "{}Read and write less, in larger pieces, or alongside the computing; or use faster storage. "
              "--clock wall shows every call that blocks.",
              draft.model.run.ranks == 0 && draft.concurrent_teams > 1
                  ? "If that is a pipe, it waits for the process at the other end. "
                  : ""),
          .function = culprit.function,
          .process = io.team->process},
         io.saving});
  }
  const TeamCost sleep(draft,
                       [&](const Team& team) { return static_cast<double>(shared_sleep(draft, team)); });
  if (sleep.saving <= 0) return;
  const Culprit culprit = find_culprit(draft, *sleep.team, Metric::blocked,
                                       [](Category c) { return is_own_category(c) && c != Category::io; });
  const bool placed = longest(*sleep.team, &Occupation::asleep) >= sleep.largest / 2;
  found.push_back(
      {{.kind = FindingKind::sleeping,
        .title = "Workers sleep",
        .evidence = fmt::format("Workers are asleep outside MPI and I/O for {}, {}.", sleep.text(draft.model),
                                placed ? "mostly in " + culprit.text : "mostly in no call that is followed"),
        .advice =
            placed && culprit.category == Category::pthread
                ? "Hold locks for less time, or share less between the threads."
                : "Find what they wait for: a timer, another process, a device, or pages of a mapped file.",
        .function = placed ? culprit.function : none,
        .process = sleep.team->process},
       sleep.saving,
       0.1});
}

void suspect_kernel(const Draft& draft, Suspicions& found) {
  Micros in_io = 0, kernel_in_io = 0;
  for (std::size_t i = 0; i < draft.aggregate.attributions.size(); ++i) {
    if (draft.aggregate.attributions[i].kernel_category != Category::io) continue;
    in_io += draft.aggregate.sums.time(i, Clock::cpu);
    kernel_in_io += draft.aggregate.sums.amount(i, Metric::kernel);
  }
  const TeamCost kernel(draft, [&](const Team& team) {
    double most = 0;
    for (const ThreadSums* thread : team.workers) {
      const Occupation& window = thread->window;
      // In an OpenMP thread, time with no caller is most likely the runtime's, going to sleep and waking.
      const Micros unattributed = thread->facts.in_openmp ? 0 : window.unattributed;
      most = std::max(most, static_cast<double>(window.kernel + unattributed) +
                                static_cast<double>(window.io) * percent(kernel_in_io, in_io) / 100);
    }
    return most;
  });
  if (kernel.saving <= 0) return;
  const Culprit culprit = find_culprit(draft, *kernel.team, Metric::kernel, is_own_category);
  const bool faults =
      culprit.own_code || culprit.category == Category::memory || culprit.category == Category::string;
  found.push_back(
      {{.kind = FindingKind::kernel_time,
        .title = "Much of the time is in the kernel",
        .evidence = fmt::format("A worker is in the kernel for {}, mostly under {}.",
                                kernel.text(draft.model), culprit.text),
        .advice =
            faults
                ? "That is likely page faults: reuse memory rather than allocate it afresh, or use "
                  "huge pages."
                : "Make fewer system calls, or move less data through them: buffer small reads and writes.",
        .function = culprit.function,
        .process = kernel.team->process},
       kernel.saving,
       0.1});
}

void suspect_startup(const Draft& draft, Suspicions& found) {
  const Model& model = draft.model;
  double saving = 0;
  std::uint32_t worst = none;
  const auto startup = [&](std::uint32_t process) {
    const profile::Status& status = draft.processes[process]->status;
    return excess(status.mpi_init.value_or(0), excess(status.paused, status.paused_in_main));
  };
  for (const Launch& launch : draft.launches) {
    const std::uint32_t slowest = std::ranges::max_element(launch.teams, {}, [&](const Team& team) {
                                    return startup(team.process);
                                  })->process;
    saving += static_cast<double>(startup(slowest)) * sequential_share(draft);
    if (worst == none || startup(slowest) > startup(worst)) worst = slowest;
  }
  if (worst == none) return;
  // The rank that reaches MPI_Init last keeps the others waiting in it.
  Micros before = 0;
  for (const Launch& launch : draft.launches) {
    for (const Team& team : launch.teams)
      before = std::max(before, excess(startup(team.process), draft.processes[team.process]->in_mpi_init));
  }
  // A host that is short of CPUs stretches MPI_Init, and that is a finding of its own.
  saving -= std::max(0.0, saving - static_cast<double>(before)) * (1 - uncontended_share(draft));
  // Every MPI library takes a few tenths of a second, which no user can change.
  if (saving < 1e6) return;
  found.push_back(
      {{.kind = FindingKind::slow_startup,
        .title = "The job is slow to start",
        .evidence = fmt::format(
            "MPI_Init returns {} after {} starts. {}", duration_text(startup(worst)),
            process_text(model, worst),
            10 * before < startup(worst)
                ? "Nearly all of that is inside it."
                : fmt::format("Up to {} of that passes before a rank calls it.", duration_text(before))),
        .advice = 2 * before > startup(worst)
                      ? "Look at what runs before MPI_Init, and at libraries or modules that load from a "
                        "shared file system."
                      : "Check the launcher's PMI and network settings, or do more work in each launch.",
        .process = worst},
       saving,
       0.1});
}

// GCC records its options by default; other compilers that don't are given the benefit of the doubt.
bool is_unoptimised(const std::string& producer) {
  bool lists_options = false;
  std::string level;
  std::istringstream words(producer);
  for (std::string word; words >> word;) {
    lists_options |= word.starts_with('-');
    if (word.starts_with("-O")) level = word;
  }
  const bool defaults_to_none =
      producer.starts_with("GNU ") || producer.find("clang version") != std::string::npos;
  return level == "-O0" || (level.empty() && lists_options && defaults_to_none);
}

// Adds up the objects that have some fault, and keeps the hottest.
struct Offenders {
  std::uint32_t hottest = none;
  std::uint32_t count = 0;
  double cpu = 0;
  double wall = 0;

  void add(std::uint32_t object, const Metrics& metrics) {
    const Micros user = metrics.amount(Metric::user);
    if (user == 0) return;
    if (count++ == 0) hottest = object;
    cpu += static_cast<double>(user);
    wall += metrics.scaling_time * percent(user, metrics.time) / 100;
  }
};

void suspect_build(const Draft& draft, Suspicions& found) {
  const Model& model = draft.model;
  double cpu = 0;
  double working = 0;  // In user mode, outside MPI and OpenMP.
  for (std::size_t i = 0; i < draft.aggregate.attributions.size(); ++i) {
    cpu += static_cast<double>(draft.aggregate.sums.time(i, Clock::cpu));
    if (is_own_category(draft.aggregate.attributions[i].category))
      working += static_cast<double>(draft.aggregate.sums.amount(i, Metric::user));
  }
  const auto is_own = [](const Metrics& metrics) { return metrics.categories[index(Category::exe)] > 0; };
  Offenders unoptimised, undescribed, scalar;
  for (std::uint32_t i = 0; i < model.functions.size(); ++i) {
    const Function& function = model.functions[i];
    if (!is_own(function.metrics) || model.modules[function.module].state != profile::BinaryState::read)
      continue;
    if (is_unoptimised(function.producer)) unoptimised.add(i, function.metrics);
    if (function.lines.empty() && function.kind != profile::FunctionKind::stub)
      undescribed.add(i, function.metrics);
  }
  for (std::uint32_t i = 0; i < model.loops.size(); ++i) {
    const Loop& loop = model.loops[i];
    const bool is_inner = loop.kind == LoopKind::single || loop.kind == LoopKind::innermost;
    if (is_inner && is_own(loop.metrics) && loop.vector_pct.value_or(100) < 10 &&
        percent(loop.metrics.time, cpu) >= 2 && !is_unoptimised(model.functions[loop.function].producer)) {
      scalar.add(i, loop.metrics);
    }
  }
  const auto module_of = [&](std::uint32_t function) {
    return model.modules[model.functions[function].module].name;
  };

  if (unoptimised.count > 0) {
    found.push_back(
        {{.kind = FindingKind::unoptimised,
          .title = "Hot code was built without optimisation",
          .evidence = fmt::format("{:.0f}% of CPU time is in code built at -O0, most of all {} in {}.",
                                  percent(unoptimised.cpu, cpu), place_text(model, {unoptimised.hottest}),
                                  module_of(unoptimised.hottest)),
          .advice = "Rebuild with -O2 or -O3, keeping -g, and profile again before changing anything else.",
          .function = unoptimised.hottest},
         optimiser_gain * unoptimised.wall});
  }
  if (scalar.count > 0) {
    const Loop& loop = model.loops[scalar.hottest];
    found.push_back(
        {{.kind = FindingKind::scalar_loop,
          .title = "Hot loops are not vectorised",
          .evidence = fmt::format("{:.0f}% of CPU time is in inner loops with scalar arithmetic. The hottest "
                                  "is loop {} of {}, with {:.0f}%.",
                                  percent(scalar.cpu, cpu), loop.number,
                                  place_text(model, {loop.function, loop.file, loop.first_line}),
                                  percent(loop.metrics.amount(Metric::user), cpu)),
          .advice =
              "Build with -O3 -march=native, and ask the compiler what stops it (-fopt-info-vec-missed, "
              "-Rpass-analysis=loop-vectorize). A sum needs `omp simd reduction`.",
          .function = loop.function,
          .loop = scalar.hottest},
         vector_gain * scalar.wall});
  }
  if (percent(undescribed.cpu, working) >= 20 && percent(undescribed.cpu, cpu) >= 5) {
    found.push_back(
        {{.kind = FindingKind::no_debug_info,
          .title = "Hot code has no debug information",
          .evidence = fmt::format("{:.0f}% of CPU time is in code with no source lines, most of all in {}.",
                                  percent(undescribed.cpu, cpu), module_of(undescribed.hottest)),
          .advice = "Rebuild with -g, which does not slow it, or install its debug symbols, to see lines and "
                    "inlined calls.",
          .function = undescribed.hottest},
         0,
         0});
  }
}

}  // namespace

void suspect_code(const Draft& draft, Suspicions& found) {
  suspect_blocking(draft, found);
  suspect_startup(draft, found);
  suspect_kernel(draft, found);
  if (draft.model.quality.samples >= least_samples) suspect_build(draft, found);
}

}  // namespace ov::analysis
