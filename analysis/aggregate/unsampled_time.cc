#include "analysis/aggregate/unsampled_time.h"

#include <cmath>
#include <utility>

#include "analysis/model/basics.h"
#include "analysis/thresholds.h"

namespace ov::analysis {
namespace {

// Adds `time` to a thread's clock and cells, and evenly to the timeline between two moments.
void charge_marker(profile::Process& process, profile::Thread& thread, ContextKind kind, Micros time,
                   Phase phase, std::pair<Micros, Micros> span) {
  if (time == 0) return;
  std::uint32_t context = thread.entry;
  if (time >= threshold::least_unsampled_row || context == 0) {
    context = process.contexts.size();
    process.contexts.push_back({.kind = kind});
  }
  thread.cpu += time;
  add_cells(thread.cells, {{context, phase, Metric::user, 0, time}});

  profile::Timeline& timeline = process.timeline;
  const std::size_t ordered = timeline.cells.size();
  timeline.spread({context, 0, Metric::user, time, timeline.is_detailed ? thread.serial : 0}, span.first,
                  span.second);
  combine(timeline.cells, ordered);
}

// Makes room for `time` before all that was recorded.
void start_earlier(profile::Process& process, Micros time) {
  profile::Status& status = process.status;
  process.identity.start_unix = excess(process.identity.start_unix, time);
  status.end += time;
  if (status.mpi_init) *status.mpi_init += time;
  if (status.mpi_finalize) *status.mpi_finalize += time;
  for (profile::Thread& thread : process.threads) {
    if (&thread != process.threads.data()) thread.start += time;
    thread.end += time;
  }
}

// A process may outlast its last sample by far. One that only outgrows its slices by a little keeps them.
void fit_timeline(profile::Timeline& timeline, Micros end) {
  timeline.coarsen(end / (Micros{2} * profile::Timeline::max_slices) + 1);
}

// The members' starts and exits are spread over the group's life, and had to wait for a CPU as the rest did.
void add_to_group(profile::Process& group, Micros start, Micros exit, Micros unsampled) {
  profile::Thread& thread = group.threads[0];
  const Micros added = start + exit + unsampled;
  const auto preempted = static_cast<Micros>(
      share_of(thread.preempted.value_or(0), std::max<Micros>(thread.cpu, 1)) * static_cast<double>(added));
  if (thread.preempted) *thread.preempted += preempted;
  thread.end += added + preempted;
  fit_timeline(group.timeline, group.status.end);
  const std::pair<Micros, Micros> life{0, group.status.end};
  charge_marker(group, thread, ContextKind::process_start, start, Phase::startup, life);
  charge_marker(group, thread, ContextKind::process_exit, exit, Phase::startup, life);
  charge_marker(group, thread, ContextKind::not_sampled, unsampled, Phase::startup, life);
}

}  // namespace

void extend_ended_threads(profile::Process& process) {
  profile::Status& status = process.status;
  if (process.threads.size() < 2) return;
  const Micros each =
      std::min(status.unsampled_cpu / (process.threads.size() - 1), threshold::longest_thread_exit);
  for (profile::Thread& thread : process.threads) {
    if (thread.serial == 0 || status.unsampled_cpu < each) continue;
    thread.cpu += each;
    thread.end += each;
    status.end = std::max(status.end, thread.end);
    status.unsampled_cpu -= each;
  }
}

void add_unsampled_time(profile::Process& process) {
  profile::Status& status = process.status;
  const Micros start = std::exchange(status.start_cpu, 0);
  Micros exit = std::exchange(status.exit_cpu, 0);
  Micros unsampled = std::exchange(status.unsampled_cpu, 0);
  if (start + exit + unsampled == 0) return;
  if (process.threads.empty()) process.threads.push_back({.tid = process.identity.pid});
  if (status.merged_processes) return add_to_group(process, start, exit, unsampled);

  // So little is only the difference between two readings of the clocks. That of a running process can be a
  // tick for each thread. At the exit, the sources are closed between the two, which is slow on a busy host.
  const bool is_running = status.state == profile::ProcessState::running;
  constexpr Micros longest_stop = 20'000;
  const Micros between_readings = cpu_time_of(process) / 50;
  if (unsampled < std::max(threshold::least_unsampled_row,
                           is_running ? between_readings : std::min(between_readings, longest_stop)))
    exit += std::exchange(unsampled, 0);
  if (is_running) exit = 0;
  start_earlier(process, start);
  const Micros last_sample = status.end;
  status.end += exit;
  process.threads[0].end += exit;
  profile::Timeline& timeline = process.timeline;
  fit_timeline(timeline, status.end);
  for (profile::TimelineCell& cell : timeline.cells) cell.slice += start / timeline.slice_length;
  timeline.samples.insert(timeline.samples.begin(), start / timeline.slice_length, 0);

  const Phase main_phase = status.mpi_init ? Phase::main : Phase::startup;
  charge_marker(process, process.threads[0], ContextKind::process_start, start, Phase::startup, {0, start});
  charge_marker(process, process.threads[0], ContextKind::process_exit, exit,
                status.mpi_finalize ? Phase::shutdown : main_phase, {last_sample, status.end});
  if (unsampled == 0) return;
  profile::Thread& others = process.threads.emplace_back(
      profile::Thread{.serial = none, .name = "[other threads]", .start = start, .end = last_sample});
  charge_marker(process, others, ContextKind::not_sampled, unsampled, main_phase, {start, last_sample});
}

}  // namespace ov::analysis
