#include "analysis/now/describe_now.h"

#include <set>

#include "analysis/aggregate/process_aggregator.h"
#include "analysis/now/awaited.h"
#include "analysis/now/stacks.h"
#include "analysis/now/stall.h"
#include "analysis/now/thresholds.h"

namespace ov::analysis {
namespace {

using profile::ProcessState;

struct SeenProcess {
  std::size_t record;
  const profile::NowProcess* process;

  const profile::Identity& identity() const { return process->identity; }
  Micros seen_unix() const { return process->identity.start_unix + process->seen; }
};

using ProcessKey = std::pair<std::string, std::uint32_t>;  // Its host and id.

// A collector that is killed as the job ends may leave a record of processes that have exited.
std::vector<SeenProcess> present_processes(const std::vector<profile::Now>& records, const Sums& sums) {
  std::set<std::pair<std::uint32_t, Micros>> exited;
  for (const ProcessSums& process : sums.processes) {
    if (process.status.state == ProcessState::exited)
      exited.emplace(process.identity.pid, process.identity.start_unix);
  }
  std::vector<SeenProcess> seen;
  Micros latest = 0;
  for (std::size_t record = 0; record < records.size(); ++record) {
    for (const profile::NowProcess& process : records[record].processes) {
      if (process.state == ProcessState::running &&
          exited.contains({process.identity.pid, process.identity.start_unix}))
        continue;
      latest = std::max(latest, seen.emplace_back(SeenProcess{record, &process}).seen_unix());
    }
  }
  std::erase_if(seen, [&](const SeenProcess& each) {
    return each.process->state != ProcessState::running && !each.process->mpi_init &&
           each.seen_unix() + threshold::recent_death < latest;
  });
  std::ranges::stable_sort(seen, {}, [](const SeenProcess& each) {
    const profile::Identity& identity = each.identity();
    return std::tie(identity.world, identity.rank, identity.host, identity.start_unix, identity.pid);
  });
  return seen;
}

bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return name.find(part) != name.npos; });
}

Progress progress_of_call(std::string_view call, const StackFacts& facts, bool has_seen_child) {
  if (facts.is_in_mpi)
    return has_any(call, {"MPI_Init", "MPI_Session_init", "MPI_File_", "MPI_Comm_spawn"}) ? Progress::timed
                                                                                          : Progress::waiting;
  // A child that is not profiled may be computing.
  if (has_any(call, {"wait4", "waitid", "pclose", "system"}))
    return has_seen_child ? Progress::ignored : Progress::working;
  // This is how `timeout` and some shells wait for a child.
  if (has_seen_child && has_any(call, {"sigsuspend"})) return Progress::ignored;
  const bool is_timed = has_any(call, {"sleep", "timed", "clockwait", "poll", "select", "sync", "alloc",
                                       "truncate", "copy_file", "sendfile", "unlink", "close"});
  return is_timed || facts.is_file_access ? Progress::timed : Progress::waiting;
}

Progress progress_of(const profile::NowThread& thread, const StackFacts& facts, std::string_view call,
                     bool is_main, bool has_seen_child, bool awaits_thread) {
  const bool runs = thread.state == ThreadState::running;
  if (facts.is_idle || (facts.is_mpi_progress && !is_main)) return Progress::ignored;
  const bool is_helper = !is_main && thread.omp_thread == none && facts.is_in_libraries && !facts.is_in_mpi;
  if (is_helper && !awaits_thread && !thread.is_busy && (facts.is_known || !runs)) return Progress::ignored;
  if (runs && facts.is_in_openmp) return thread.is_in_call ? Progress::waiting : Progress::spinning;
  if (runs) return Progress::working;
  if (thread.state == ThreadState::asleep && facts.is_in_openmp) return Progress::waiting;
  if (thread.state == ThreadState::asleep || thread.state == ThreadState::stopped) return Progress::timed;
  return progress_of_call(call, facts, has_seen_child);
}

// A running thread's stack is as old as its innermost frame that is shown.
Micros since_of(const profile::NowThread& thread, std::span<const profile::FrameAge> ages,
                std::uint32_t depth) {
  const auto age =
      std::ranges::find_if(ages, [&](const profile::FrameAge& each) { return each.depth >= depth; });
  if (age == ages.end()) return thread.since;
  return thread.is_in_call ? std::max(thread.since, age->since) : age->since;
}

bool is_in_scope(const Scope& scope, const NowProcess& process, const profile::Identity& identity,
                 const profile::NowThread& thread) {
  profile::Thread as_profiled{.tid = thread.tid};
  if (thread.omp_thread != none) as_profiled.omp_thread = thread.omp_thread;
  return (!scope.world || scope.world == process.launch) && in_scope(scope, identity) &&
         in_scope(scope, as_profiled);
}

void add_threads(const SeenProcess& seen, bool has_seen_child, const Scope& scope, NowStacks& stacks,
                 Now& now) {
  const profile::NowProcess& process = *seen.process;
  const std::size_t first = now.threads.size();
  // A library's thread is no mere helper if the program may be waiting for it.
  const bool awaits_thread = std::ranges::any_of(process.threads, [&](const profile::NowThread& thread) {
    const StackFacts& facts = stacks.facts(seen.record, thread.context, thread.state);
    return !facts.is_in_libraries && !facts.is_idle &&
           has_any(now.stacks[facts.stack].names.back(), {"pthread_", "sem_", "syscall"});
  });
  auto age = process.frame_ages.begin();
  for (const profile::NowThread& thread : process.threads) {
    const auto first_age = age;
    while (age != process.frame_ages.end() && age->thread == now.threads.size() - first) ++age;
    const StackFacts& facts = stacks.facts(seen.record, thread.context, thread.state);
    const bool is_main = thread.tid == process.identity.pid;
    now.threads.push_back({.process = static_cast<std::uint32_t>(now.processes.size() - 1),
                           .tid = thread.tid,
                           .state = thread.state,
                           .progress = process.identity.sampled
                                           ? progress_of(thread, facts, now.stacks[facts.stack].names.back(),
                                                         is_main, has_seen_child, awaits_thread)
                                       : thread.state == ThreadState::running ? Progress::working
                                                                              : Progress::timed,
                           .is_busy = thread.is_busy,
                           .is_in_mpi = facts.is_in_mpi && !facts.is_mpi_progress,
                           .is_in_scope = is_in_scope(scope, now.processes.back(), process.identity, thread),
                           .stack = facts.stack,
                           .location = facts.location,
                           .duration = process.seen - since_of(thread, {first_age, age}, facts.depth),
                           .holder = thread.holder,
                           .has_requests = thread.has_requests,
                           .unknown_requests = thread.unknown_requests});
  }
}

// Beside ranks, a launcher and a job's script only wait.
std::vector<std::uint32_t> shown_threads(const Now& now, const Scope& scope) {
  const bool has_ranks =
      std::ranges::any_of(now.processes, [](const NowProcess& each) { return each.rank.has_value(); });
  std::vector<std::uint32_t> shown;
  for (std::uint32_t number = 0; number < now.threads.size(); ++number) {
    const NowThread& thread = now.threads[number];
    const bool is_bystander = has_ranks && !now.processes[thread.process].rank && !thread.is_busy;
    if (thread.is_in_scope && (!is_bystander || scope.pid || scope.tid)) shown.push_back(number);
  }
  return shown;
}

}  // namespace

std::vector<NowGroup> group_by_stack(const Now& now, const std::vector<std::uint32_t>& threads) {
  std::map<std::uint32_t, NowGroup> by_stack;
  for (const std::uint32_t number : threads) {
    const NowThread& thread = now.threads[number];
    const NowProcess& process = now.processes[thread.process];
    NowGroup& group = by_stack[thread.stack];
    group.since = std::max(group.since, excess(process.seen, thread.duration));
    group.duration = group.threads.empty() ? thread.duration : std::min(group.duration, thread.duration);
    group.threads.push_back(number);
    if (process.rank) group.ranks.push_back(*process.rank);
  }
  std::vector<std::pair<bool, NowGroup>> ordered;
  for (auto& [stack, group] : by_stack) {
    std::ranges::sort(group.ranks);
    group.ranks.erase(std::unique(group.ranks.begin(), group.ranks.end()), group.ranks.end());
    const bool is_ignored = std::ranges::all_of(group.threads, [&](std::uint32_t thread) {
      return now.threads[thread].progress == Progress::ignored;
    });
    ordered.emplace_back(is_ignored, std::move(group));
  }
  std::ranges::sort(ordered, {}, [](const auto& each) {
    return std::tuple(each.first, each.second.threads.size(), each.second.threads.front());
  });
  std::vector<NowGroup> groups;
  groups.reserve(ordered.size());
  for (auto& [is_ignored, group] : ordered) groups.push_back(std::move(group));
  return groups;
}

NowRecords read_now_records(const Experiment& experiment) {
  std::vector<std::filesystem::path> files;
  for (const HostRecords& host : experiment.hosts)
    files.insert(files.end(), host.now.begin(), host.now.end());
  NowRecords read;
  read.records = profile::read_now(files, read.warnings);
  return read;
}

Now describe_now(const NowRecords& read, const KnownJob& job) {
  Now now{.warnings = read.warnings};
  const std::vector<profile::Now>& records = read.records;
  const std::vector<SeenProcess> present = present_processes(records, job.sums);
  if (present.empty()) return now;

  // Where hosts' clocks have been aligned, the profiles know better when a process began.
  std::map<std::pair<std::uint32_t, Micros>, Micros> offsets;
  Micros job_start =
      std::ranges::min(present, {}, [](const SeenProcess& each) { return each.identity().start_unix; })
          .identity()
          .start_unix;
  for (std::size_t i = 0; i < job.processes.size(); ++i) {
    const profile::Identity& identity = job.index.processes[i]->identity;
    offsets[{identity.pid, identity.start_unix}] = job.processes[i].offset;
  }
  for (const ProcessSums& process : job.sums.processes)
    job_start = std::min(job_start, process.identity.start_unix);
  std::set<ProcessKey> parents;
  for (const SeenProcess& seen : present) parents.emplace(seen.identity().host, seen.identity().parent_pid);

  NowStacks stacks(job.experiment.code, records, now);
  AwaitedOperations awaited;
  for (const SeenProcess& seen : present) {
    const profile::Identity& identity = seen.identity();
    const auto offset = offsets.find({identity.pid, identity.start_unix});
    const Micros start = offset != offsets.end() ? offset->second : excess(identity.start_unix, job_start);
    NowProcess& process =
        now.processes.emplace_back(NowProcess{.host = identity.host,
                                              .program = std::string(base_name(identity.executable)),
                                              .pid = identity.pid,
                                              .world = identity.world,
                                              .rank = identity.rank,
                                              .state = seen.process->state,
                                              .seen = start + seen.process->seen,
                                              .seen_unix = seen.seen_unix()});
    if (const auto world = std::ranges::find(job.index.world_names, identity.world);
        identity.rank && world != job.index.world_names.end())
      process.launch = job.worlds[world - job.index.world_names.begin()].number;
    const std::size_t first_thread = now.threads.size();
    add_threads(seen, parents.contains({identity.host, identity.pid}), job.scope, stacks, now);
    awaited.add(*seen.process, first_thread, now, [&](std::uint32_t context) {
      const std::uint32_t stack = stacks.facts(seen.record, context, ThreadState::waiting).stack;
      return now.stacks[stack].names.back();
    });
  }
  awaited.resolve(now);
  now.groups = group_by_stack(now, shown_threads(now, job.scope));
  // A job that ended well has at most killed a helper that it no longer needed.
  if (job.experiment.manifest.exit_status != 0) now.stall = find_stall(now, job.sums);
  return now;
}

Now describe_now(const Model& model, const Inputs& in) {
  return describe_now(read_now_records(in.experiment),
                      {in.experiment, in.aggregate.sums, model.scope, model.worlds, model.processes, in});
}

}  // namespace ov::analysis
