#include "analysis/now/stall.h"

#include <set>

#include "analysis/now/describe_now.h"
#include "analysis/now/thresholds.h"
#include "analysis/now/wait_graph.h"

namespace ov::analysis {
namespace {

using profile::ProcessState;

// Some members of these can be done long before the others.
bool can_be_left_early(std::string_view call) {
  return call == "MPI_Bcast" || call == "MPI_Reduce" || call == "MPI_Scan" || call == "MPI_Exscan" ||
         call.starts_with("MPI_Gather") || call.starts_with("MPI_Scatter") ||
         call.starts_with("MPI_Neighbor");
}

// The threads of one launch, or all of a job that has no ranks.
class StallJudge {
 public:
  StallJudge(const Now& now, std::vector<std::uint32_t> threads) : now_(now), threads_(std::move(threads)) {
    for (const std::uint32_t thread : threads_) {
      last_seen_ = std::max(last_seen_, process_of(thread).seen_unix);
      age_ = std::max(age_, process_of(thread).seen);
    }
    for (const std::uint32_t thread : threads_) add_to_rank(thread);
    for (const std::uint32_t thread : threads_) note_if_may_act(thread);
  }

  std::optional<Stall> judge(const Sums& sums, bool do_others_work) const;

 private:
  struct Rank {
    std::uint32_t thread = none;       // The one that stands for it.
    std::uint32_t threads_in_mpi = 0;  // With those that may yet call it.
  };

  const NowProcess& process_of(std::uint32_t thread) const {
    return now_.processes[now_.threads[thread].process];
  }
  // How long before the last look at the others it ended.
  Micros time_gone(std::uint32_t thread) const {
    return process_of(thread).state == ProcessState::running ? 0 : last_seen_ - process_of(thread).seen_unix;
  }
  bool is_gone(std::uint32_t thread) const { return time_gone(thread) >= threshold::shortest_stall; }
  void add_to_rank(std::uint32_t thread);
  void note_if_may_act(std::uint32_t number);
  bool may_be_ending(const Awaited& collective) const;
  bool is_answered(std::uint32_t thread, const Awaited& awaited) const;
  bool is_under_way(std::uint32_t thread) const;
  WaitNode waits_of(std::uint32_t thread, std::size_t first_collective) const;
  std::vector<std::uint32_t> find_cycle() const;
  Micros time_without_progress(bool has_cycle) const;
  Micros time_since_exit(const Sums& sums, std::vector<std::uint32_t>& ended_ranks) const;
  Micros needed_time(bool has_ended_ranks) const;
  void name_groups(Stall& stall) const;

  const Now& now_;
  const std::vector<std::uint32_t> threads_;
  std::map<std::uint32_t, Rank> ranks_;
  std::set<std::uint32_t> acting_processes_;             // They have a thread that wakes, or will.
  mutable std::map<std::uint32_t, bool> may_be_ending_;  // By Awaited::missing.
  Micros last_seen_ = 0, age_ = 0;
};

// A rank's thread in MPI stands for it, and else its first that is not ignored.
void StallJudge::add_to_rank(std::uint32_t thread) {
  const std::optional<std::uint32_t> number = process_of(thread).rank;
  if (!number || is_gone(thread)) return;
  Rank& rank = ranks_[*number];
  const auto standing = [&](std::uint32_t each) {
    const NowThread& candidate = now_.threads[each];
    return std::tuple(candidate.is_in_mpi, candidate.progress != Progress::ignored,
                      candidate.state != ThreadState::region_end);
  };
  rank.threads_in_mpi += now_.threads[thread].is_in_mpi;
  if (rank.thread == none || standing(thread) > standing(rank.thread)) rank.thread = thread;
}

// Such a thread may send what its rank's peer awaits, or may have taken over a mutex from the thread that
// held it when a wait began. Beside a main thread that is in MPI, one that only wakes now and then is taken
// to do neither.
void StallJudge::note_if_may_act(std::uint32_t number) {
  const NowThread& thread = now_.threads[number];
  const bool wakes = thread.duration < threshold::shortest_stall;
  if (thread.progress == Progress::ignored || is_gone(number) ||
      (!wakes && thread.progress != Progress::timed))
    return;
  acting_processes_.insert(thread.process);
  const auto rank = ranks_.find(process_of(number).rank.value_or(none));
  if (rank == ranks_.end() || thread.is_in_mpi) return;
  const NowThread& in_mpi = now_.threads[rank->second.thread];
  if (in_mpi.is_in_mpi && in_mpi.process == thread.process &&
      (!wakes || in_mpi.tid != process_of(number).pid))
    ++rank->second.threads_in_mpi;
}

// False if a member has certainly not reached it.
bool StallJudge::may_be_ending(const Awaited& collective) const {
  if (collective.missing == none) return false;
  const std::vector<std::uint32_t>& missing = now_.missing_ranks[collective.missing];
  if (!can_be_left_early(collective.call)) return missing.empty();
  const auto [known, is_new] = may_be_ending_.try_emplace(collective.missing);
  // Those in a later collective are not missing.
  const auto is_in_numbered_collective = [&](std::uint32_t number) {
    const auto rank = ranks_.find(number);
    return rank != ranks_.end() &&
           std::ranges::any_of(now_.threads[rank->second.thread].awaited, [&](const Awaited& other) {
             return other.kind == OperationKind::collective &&
                    other.communicator == collective.communicator && other.tag != none;
           });
  };
  if (is_new)
    known->second = collective.tag == none || std::ranges::none_of(missing, is_in_numbered_collective);
  return known->second;
}

// Whether the other side is waiting for the same transfer.
bool StallJudge::is_answered(std::uint32_t thread, const Awaited& awaited) const {
  if (awaited.kind == OperationKind::collective) return may_be_ending(awaited);
  const auto peer = awaited.peer ? ranks_.find(*awaited.peer) : ranks_.end();
  if (peer == ranks_.end()) return false;
  return std::ranges::any_of(now_.threads[peer->second.thread].awaited, [&](const Awaited& other) {
    return other.kind != OperationKind::collective && other.kind != awaited.kind &&
           other.communicator == awaited.communicator &&
           (other.given_peer == none || other.peer == process_of(thread).rank) &&
           (other.tag == awaited.tag || other.tag == none || awaited.tag == none);
  });
}

// A very large transfer looks like this.
bool StallJudge::is_under_way(std::uint32_t thread) const {
  const std::vector<Awaited>& awaited = now_.threads[thread].awaited;
  return !awaited.empty() &&
         std::ranges::all_of(awaited, [&](const Awaited& each) { return is_answered(thread, each); });
}

WaitNode StallJudge::waits_of(std::uint32_t number, std::size_t first_collective) const {
  const NowThread& thread = now_.threads[number];
  if (thread.duration < threshold::shortest_stall || thread.progress == Progress::working || is_gone(number))
    return {};
  WaitNode node{.needs_all_stuck = true};
  const bool may_have_changed_hands = thread.holder != thread.tid &&
                                      acting_processes_.contains(thread.process) &&
                                      thread.duration < threshold::shortest_timed_stall;
  if (thread.holder != 0 && !may_have_changed_hands) {
    const auto first = std::ranges::lower_bound(now_.threads, thread.process, {}, &NowThread::process);
    const auto last = std::ranges::upper_bound(now_.threads, thread.process, {}, &NowThread::process);
    const auto holder = std::ranges::find(first, last, thread.holder, &NowThread::tid);
    if (holder != last) node.targets.push_back(holder - now_.threads.begin());
  }
  if (thread.unknown_requests > 0 || is_under_way(number)) return node;
  for (const Awaited& awaited : thread.awaited) {
    // A rank that has begun a non-blocking collective need not be waiting for it.
    if (awaited.kind == OperationKind::collective && awaited.missing != none && !thread.has_requests) {
      node.targets.push_back(first_collective + awaited.missing);
      continue;
    }
    const auto peer =
        awaited.peer && awaited.kind != OperationKind::collective ? ranks_.find(*awaited.peer) : ranks_.end();
    if (peer == ranks_.end() || peer->second.threads_in_mpi > 1) return {};
    node.targets.push_back(peer->second.thread);
  }
  return node;
}

// The nodes are all threads, and then all collectives. A cycle between ranks says more than one inside a
// rank.
std::vector<std::uint32_t> StallJudge::find_cycle() const {
  const std::size_t first_collective = now_.threads.size();
  std::vector<WaitNode> nodes(first_collective + now_.missing_ranks.size());
  for (const std::uint32_t thread : threads_) {
    nodes[thread] = waits_of(thread, first_collective);
    for (const std::uint32_t target : nodes[thread].targets) {
      if (target < first_collective || !nodes[target].targets.empty()) continue;
      for (const std::uint32_t missing : now_.missing_ranks[target - first_collective]) {
        const auto rank = ranks_.find(missing);
        if (rank != ranks_.end() && rank->second.threads_in_mpi <= 1)
          nodes[target].targets.push_back(rank->second.thread);
      }
    }
  }
  std::vector<WaitNode> of_mpi = nodes;
  for (const std::uint32_t thread : threads_) {
    if (now_.threads[thread].holder != 0) of_mpi[thread] = {};
  }
  std::vector<std::uint32_t> cycle = find_wait_cycle(of_mpi);
  if (cycle.empty()) cycle = find_wait_cycle(nodes);
  std::erase_if(cycle, [&](std::uint32_t node) { return node >= first_collective; });
  return cycle;
}

// A cycle will never end, so a thread that only wakes now and then, as to write a log, doesn't hide it.
Micros StallJudge::time_without_progress(bool has_cycle) const {
  Micros shortest = ~Micros{0};
  for (const std::uint32_t number : threads_) {
    const NowThread& thread = now_.threads[number];
    const bool only_wakes = !thread.is_busy && thread.state != ThreadState::running &&
                            thread.duration < threshold::shortest_stall;
    if (thread.progress == Progress::ignored || (has_cycle && only_wakes)) continue;
    shortest =
        std::min(shortest, time_gone(number) + (thread.progress == Progress::working ? 0 : thread.duration));
  }
  return shortest == ~Micros{0} ? 0 : shortest;
}

// A process that exits is progress, unless that only follows from the others' being killed.
Micros StallJudge::time_since_exit(const Sums& sums, std::vector<std::uint32_t>& ended_ranks) const {
  Micros first_death = ~Micros{0};
  std::set<std::uint32_t> kept;
  for (const std::uint32_t thread : threads_) {
    const NowProcess& process = process_of(thread);
    if (process.state != ProcessState::running && !is_gone(thread))
      first_death = std::min(first_death, process.seen_unix);
    if (process.state == ProcessState::exited) kept.insert(process.pid);
    if (process.rank && !ranks_.contains(*process.rank)) ended_ranks.push_back(*process.rank);
  }
  const NowProcess& any = process_of(threads_.front());
  Micros last_exit = 0;
  for (const ProcessSums& process : sums.processes) {
    const profile::Identity& identity = process.identity;
    const Micros end = identity.start_unix + process.status.end;
    if (process.status.merged_processes) continue;  // Its end is no moment.
    const bool is_member = !any.rank || (identity.rank && identity.world == any.world);
    if (!is_member || process.status.state != ProcessState::exited || end >= first_death ||
        kept.contains(identity.pid))
      continue;
    last_exit = std::max(last_exit, end);
    if (any.rank && !ranks_.contains(*identity.rank)) ended_ranks.push_back(*identity.rank);
  }
  std::ranges::sort(ended_ranks);
  ended_ranks.erase(std::unique(ended_ranks.begin(), ended_ranks.end()), ended_ranks.end());
  return excess(last_seen_, last_exit);
}

// With no cycle.
Micros StallJudge::needed_time(bool has_ended_ranks) const {
  const auto has = [&](const auto& test) { return std::ranges::any_of(threads_, test); };
  const auto is = [&](Progress progress) {
    return [this, progress](std::uint32_t thread) {
      return now_.threads[thread].progress == progress && !is_gone(thread);
    };
  };
  const bool has_plain_cause = has_ended_ranks || std::ranges::any_of(ranks_, [&](const auto& rank) {
                                 return !now_.threads[rank.second.thread].is_in_mpi;
                               });
  const bool may_end_by_itself =
      has(is(Progress::timed)) || !has(is(Progress::waiting)) ||
      (!has_plain_cause && has([&](std::uint32_t thread) { return is_under_way(thread); }));
  const auto share = static_cast<Micros>(threshold::stall_share_of_age * static_cast<double>(age_));
  return std::clamp(share, may_end_by_itself ? threshold::shortest_timed_stall : threshold::shortest_stall,
                    threshold::longest_needed_stall);
}

void StallJudge::name_groups(Stall& stall) const {
  std::vector<std::uint32_t> named;
  for (const auto& [number, rank] : ranks_) named.push_back(rank.thread);
  for (std::size_t i = 0; i < threads_.size() && ranks_.empty(); ++i) {
    const NowThread& thread = now_.threads[threads_[i]];
    if (thread.progress != Progress::ignored && thread.duration + time_gone(threads_[i]) >= stall.duration &&
        !is_gone(threads_[i]))
      named.push_back(threads_[i]);
  }
  stall.groups = group_by_stack(now_, named);
  const std::size_t count = stall.groups.size();
  stall.has_majority = count == 1 || (count > 1 && stall.groups[count - 1].threads.size() >
                                                       stall.groups[count - 2].threads.size());
  stall.odd_ranks = stall.ended_ranks;
  for (const NowGroup& group : std::span(stall.groups).first(count - stall.has_majority))
    stall.odd_ranks.insert(stall.odd_ranks.end(), group.ranks.begin(), group.ranks.end());
  std::ranges::sort(stall.odd_ranks);
}

std::optional<Stall> StallJudge::judge(const Sums& sums, bool do_others_work) const {
  if (time_without_progress(true) < threshold::shortest_stall) return std::nullopt;
  Stall stall{.launch = process_of(threads_.front()).launch, .cycle = find_cycle()};
  const Micros since_exit = time_since_exit(sums, stall.ended_ranks);
  stall.duration = time_without_progress(!stall.cycle.empty());
  if (stall.cycle.empty()) {
    stall.duration = std::min(stall.duration, since_exit);
    // A rank on a host whose files are missing may be computing.
    const auto lacks_ranks = [&](const ProcessSums& process) {
      return !ranks_.empty() && process.identity.rank &&
             process.identity.world == process_of(threads_.front()).world &&
             (process.identity.world_size.value_or(0) > ranks_.size() + stall.ended_ranks.size());
    };
    if (do_others_work || std::ranges::any_of(sums.processes, lacks_ranks) ||
        stall.duration < needed_time(!stall.ended_ranks.empty()))
      return std::nullopt;
  }
  name_groups(stall);
  return stall.groups.empty() ? std::nullopt : std::optional(std::move(stall));
}

}  // namespace

std::optional<Stall> find_stall(const Now& now, const Sums& sums) {
  std::map<std::uint64_t, std::vector<std::uint32_t>> launches;
  std::vector<std::uint32_t> others;
  Micros last_seen = 0, last_work = 0;
  for (std::uint32_t number = 0; number < now.threads.size(); ++number) {
    const NowThread& thread = now.threads[number];
    const NowProcess& process = now.processes[thread.process];
    (process.rank ? launches[process.world] : others).push_back(number);
    last_seen = std::max(last_seen, process.seen_unix);
    // A launcher is busy for a moment as it kills the ranks.
    if (thread.is_busy && thread.progress == Progress::working && process.state == ProcessState::running)
      last_work = std::max(last_work, process.seen_unix);
  }
  // One launch may be waiting for another, or for a program of the job that is no rank.
  const bool do_others_work = last_work + threshold::shortest_stall > last_seen;
  if (launches.empty() && !others.empty()) launches[0] = std::move(others);
  for (auto& [world, threads] : launches) {
    if (std::ranges::none_of(threads, [&](std::uint32_t thread) { return now.threads[thread].is_in_scope; }))
      continue;
    if (std::optional<Stall> stall = StallJudge(now, std::move(threads)).judge(sums, do_others_work))
      return stall;
  }
  return std::nullopt;
}

}  // namespace ov::analysis
