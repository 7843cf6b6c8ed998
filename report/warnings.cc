#include "report/warnings.h"

#include <fmt/format.h>

#include "base/python.h"

namespace ov::report {
namespace {

namespace warning = analysis::warning;

constexpr std::size_t most_listed = 8;

// "a, b, c and 5 more". `name` gives an item's text.
std::string short_list(const auto& items, const auto& name) {
  const std::size_t shown = std::min(items.size(), most_listed);
  std::string text;
  for (std::size_t i = 0; i < shown; ++i) text.append(i == 0 ? "" : ", ").append(name(items[i]));
  return shown == items.size() ? text : fmt::format("{} and {} more", text, items.size() - shown);
}

struct WarningWords {
  const analysis::Model& model;

  std::string operator()(const warning::FileMessage& message) const { return message.text; }

  std::string operator()(const warning::MoreFileMessages& more) const {
    return fmt::format("{} more warnings like those are left out", more.count);
  }

  std::string operator()(const warning::UnusedMergedFile& file) const {
    return fmt::format("{} is {}, so every file was read instead; run ovcollect-merge again, or remove it",
                       file.path, file.is_stale ? "out of date" : "damaged");
  }

  std::string operator()(const warning::UnreadBinaries& binaries) const {
    const std::string paths = short_list(binaries.paths, std::identity());
    return (binaries.were_changed ? paths + " changed since the run" : "cannot read " + paths) +
           ", so addresses are shown instead of function names; restore the binary that was profiled, and "
           "report again";
  }

  std::string operator()(const warning::MissingRanks& missing) const {
    const analysis::World& world = model.worlds[missing.world];
    return fmt::format(
        "no data from {} of {} ranks{} ({}), so the figures leave them out; if hosts share no file system, "
        "copy their host-* folders into the experiment",
        world.missing_ranks.size(), world.size.value_or(0),
        model.worlds.size() > 1 ? fmt::format(" of launch {}", world.number) : "",
        analysis::number_list(world.missing_ranks, most_listed));
  }

  std::string operator()(warning::MissingHosts) const {
    return "no profile was found for these hosts: " +
           short_list(model.quality.missing_hosts, std::identity());
  }

  std::string operator()(const warning::EarlyEnd& end) const {
    const std::string names = short_list(end.processes, [&](std::uint32_t number) {
      const analysis::Process& process = model.processes[number];
      return fmt::format("{}process {} on {}", process.rank ? fmt::format("rank {} as ", *process.rank) : "",
                         process.pid, model.hosts[process.host].name);
    });
    using enum warning::EarlyEnd::Kind;
    if (end.kind == before_mpi_finalize)
      return "ended before MPI_Finalize, so the profile is of a job that was cut short: " + names;
    if (end.kind == killed)
      return "killed by a signal, or ended by a raw system call; their profiles are complete: " + names;
    return "unfinished processes, which still run or were killed with their collector, are measured up to "
           "their last checkpoint: " +
           names;
  }

  std::string operator()(const warning::UnsampledProcesses& unsampled) const {
    return fmt::format(
        "{:.0f}% of the CPU time is in processes that could not be sampled, and stands under [not sampled]; "
        "they were static, setuid, started without LD_PRELOAD, or ran while the collector was stopped",
        unsampled.cpu_pct);
  }

  std::string operator()(const warning::MissingSamples& missing) const {
    return fmt::format(
        "{} of the CPU time is shown as [unknown], because its samples did not arrive; {}the program may "
        "have "
        "reset or blocked SIGURG with a raw system call, or from a library loaded with RTLD_DEEPBIND",
        missing.cpu_pct < 1 ? "some" : fmt::format("{:.0f}%", missing.cpu_pct),
        missing.ticks_may_miss_threads
            ? "threads may have run between the kernel ticks at which the timer engine samples (use a host "
              "that allows perf events, or give each thread a CPU of its own), or "
            : "");
  }

  std::string operator()(const warning::Lost& lost) const {
    const LossKind& kind = loss_kinds[static_cast<std::size_t>(lost.kind)];
    return fmt::format("{} {}; {}", lost.count, kind.cause, kind.remedy);
  }

  std::string operator()(const warning::TruncatedStacks& truncated) const {
    return fmt::format(
        "{:.0f}% of stacks could not be followed to their root, and stand under [truncated]; they pass "
        "through code that has neither unwind tables nor frame pointers",
        truncated.pct);
  }

  std::string operator()(const warning::PartialEvent& event) const {
    return event.name + " was not counted in every process, so its counts are too low";
  }

  std::string operator()(warning::UnseenMpiStart) const {
    return "the end of MPI_Init was not seen, so the efficiencies are unknown; if MPI is linked statically, "
           "keep the executable's symbols";
  }

  std::string operator()(const warning::UnseenOpenMpRegions& unseen) const {
    constexpr std::array causes{
        "NVHPC's runtime reports regions only if the program is linked with -mp=ompt",
        "libgomp was reached past ovcollect, as from RTLD_DEEPBIND or from code built by GCC before 4.9",
        "the runtime reports to one tool only: unload the other, and unset OMP_TOOL and OMP_TOOL_LIBRARIES",
        "the OpenMP runtime is linked statically: link it as a shared library",
        "this OpenMP runtime does not report its regions"};
    return fmt::format(
        "{:.0f}% of the CPU time is in OpenMP regions that could not be followed, so their times and "
        "waiting, "
        "the serial time and the workers' callers are unknown; {}",
        unseen.cpu_pct, causes.at(static_cast<std::size_t>(unseen.cause)));
  }

  std::string operator()(const warning::UnnamedPython& python) const {
    constexpr std::string_view effect = "Python functions have no names and show as [Python]";
    const std::string version = fmt::format("Python {}.{}", python.major, python.minor);
    if (python.has_odd_layout) {
      return fmt::format("{}, because this {} is not laid out as its releases are; use a standard build",
                         effect, version);
    }
    const std::string which = python.major == 0      ? fmt::format("older than 3.{}", oldest_python_minor)
                              : python.is_prerelease ? "an alpha or beta of " + version
                                                     : version;
    return fmt::format("{}, because the interpreter is {}; use a release of CPython 3.{} to 3.{}", effect,
                       which, oldest_python_minor, newest_python_minor);
  }

  std::string operator()(const warning::IllMatchedRegions& regions) const {
    return fmt::format(
        "{} of ovcollect_begin or ovcollect_end did not match, for {}; end each region once, on the thread "
        "that began it, and before the region around it",
        regions.calls == 1 ? "1 call" : fmt::format("{} calls", regions.calls),
        short_list(regions.names, [](const std::string& name) { return "'" + name + "'"; }));
  }

  std::string operator()(const warning::ExcerptLacksCallers& lack) const {
    return fmt::format(
        "{:.0f}% of the whole run's time is unattributed or lacks its callers, so these figures may be too "
        "low",
        lack.pct);
  }

  std::string operator()(const warning::ExcerptLacksBlockedTime& lack) const {
    return fmt::format(
        "{:.0f}% of the whole run's time is blocked in no known call and at no known moment, so these "
        "figures "
        "leave it out",
        lack.pct);
  }

  std::string operator()(warning::ExcerptLacksWorkers) const {
    return "some OpenMP regions could not be followed, so these figures lack their workers' time and may be "
           "far too low; a report on the whole run says why";
  }

  std::string operator()(const warning::SpanHasFewSamples& span) const {
    return fmt::format(
        "a span this short of so long a run may be no more exact than {:.0f} samples, so small lines and "
        "functions can be far off or absent; widen it, or use --under or --region alone",
        span.samples);
  }

  std::string operator()(warning::SpanHasOnlyFunctions) const {
    return "this experiment's timeline has only functions, so lines, loops, inlined calls and events are "
           "unknown in a span, and each process's threads count as one; profile the job again to have them";
  }

  std::string operator()(warning::NoSamples) const { return "no process left any samples"; }

  std::string operator()(const warning::FailedCommand& command) const {
    return fmt::format("it ended with status {}, so it may not have done all its work", command.status);
  }

  std::string operator()(const warning::OtherBuild& build) const {
    return build.path + " is not the build that earlier runs used";
  }

  std::string operator()(const warning::PossiblyInlined& inlined) const {
    return inlined.function + " is not in it, or was inlined. Build with -g to follow inlined functions";
  }
};

}  // namespace

std::string warning_text(const analysis::Model& model, const analysis::Warning& warning) {
  return std::visit(WarningWords{model}, warning);
}

std::vector<std::string> warning_texts(const analysis::Model& model) {
  std::vector<std::string> texts;
  texts.reserve(model.quality.warnings.size());
  for (const analysis::Warning& each : model.quality.warnings) texts.push_back(warning_text(model, each));
  return texts;
}

}  // namespace ov::report
