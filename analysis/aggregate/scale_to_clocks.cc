// A thread's total is its CPU clock, and samples only say how that total divides.
//
// User samples and kernel samples are independent estimates, so their sum misses the clock a little. If
// sampling error explains the gap, both are scaled to close it. A larger gap is time that no sample saw, and
// no function gets any of it. It is kernel time that fell between ticks, or user time whose samples were
// lost.
#include "analysis/aggregate/scale_to_clocks.h"

#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "analysis/aggregate/unsampled_time.h"
#include "analysis/model/basics.h"
#include "analysis/thresholds.h"

namespace ov::analysis {
namespace {

using profile::Cell;
using profile::sum_of;
using profile::Table;
using PhaseTimes = std::array<Micros, 3>;

PhaseTimes life_by_phase(const profile::Thread& thread, const profile::Status& status) {
  const Micros init = std::clamp(status.mpi_init.value_or(thread.end), thread.start, thread.end);
  const Micros finalize = std::clamp(status.mpi_finalize.value_or(thread.end), init, thread.end);
  const Micros paused_in_main = std::min(thread.paused, status.paused_in_main);
  return {excess(init - thread.start, thread.paused - paused_in_main),
          excess(finalize - init, paused_in_main), thread.end - finalize};
}

PhaseTimes time_by_phase(const profile::Thread& thread, bool blocked) {
  Micros startup = 0, main = 0, shutdown = 0;
  for (const Cell& cell : thread.cells) {
    if (blocked ? cell.metric != Metric::blocked : !is_cpu_time(cell.metric)) continue;
    if (cell.phase == Phase::main) main += cell.amount;
    if (cell.phase == Phase::startup) startup += cell.amount;
    if (cell.phase == Phase::shutdown) shutdown += cell.amount;
  }
  return {startup, main, shutdown};
}

// Adds `amount` to a context, split over the phases by `weights`.
void charge_context(profile::Thread& thread, std::uint32_t context, Metric metric, Micros amount,
                    const PhaseTimes& weights) {
  if (amount == 0) return;
  Table<Cell> parts;
  for (std::size_t phase = 0; phase < weights.size(); ++phase) {
    if (weights[phase] > 0) parts.push_back({context, static_cast<Phase>(phase), metric, 0, weights[phase]});
  }
  if (parts.empty()) parts.push_back({context, Phase::startup, metric, 0, 1});
  scale_metric(parts, metric, amount);
  for (const Cell& part : parts) {
    const auto position = std::ranges::lower_bound(thread.cells, part.key(), {}, &Cell::key);
    if (position != thread.cells.end() && position->key() == part.key()) {
      position->add(part);
    } else {
      thread.cells.insert(position, part);
    }
  }
}

// The longest that a thread can run with no sample, at the rate with which the process began.
Micros longest_unsampled(const profile::Identity& identity) {
  return std::max(identity.period, identity.tick.value_or(threshold::longest_tick));
}

bool has_lost_samples(const profile::Status& status) {
  for (std::size_t i = 0; i < std::min(status.losses.size(), loss_kinds.size()); ++i) {
    if (loss_kinds[i].counts_samples && status.losses[i] > 0) return true;
  }
  return false;
}

// How much of a gap is user time, by the kernel's own count of ticks in user mode. A program can lose samples
// that nothing counts, as by blocking our signal with a raw system call.
Micros lost_user_time(const profile::Thread& thread, const profile::Status& status, Micros user, Micros gap,
                      Micros noise) {
  if (thread.engine == Engine::none) return gap;
  const Micros unsampled = excess(thread.ticked_user.value_or(0), user);
  // On a shared CPU a thread's turns begin at ticks, so the ticks can miss all of its short system calls.
  const bool shares_cpu = share_of(thread.preempted.value_or(0), thread.cpu) >= threshold::shares_cpu;
  // They can miss its user time as well, and the timer engine has nothing else to go by.
  if (shares_cpu && thread.engine == Engine::timer) return gap;
  if (unsampled <= noise || (shares_cpu && unsampled < user && !has_lost_samples(status))) return 0;
  return unsampled + noise < gap ? unsampled : gap;
}

// How a thread's CPU clock divides. The rest of it is kernel time with no caller.
struct CpuSplit {
  Micros user = 0;
  Micros kernel = 0;
  Micros lost = 0;  // User time with no stack.
};

CpuSplit split_in_proportion(Micros time, Micros user, Micros kernel) {
  const Micros part =
      std::min<Micros>(time, std::llround(share_of(kernel, user + kernel) * static_cast<double>(time)));
  return {time - part, part};
}

// How far sampling alone can miss the clock. `step` is the time between samples.
Micros sampling_noise(double step, Micros kernel) {
  return static_cast<Micros>(threshold::sampling_error *
                             (step + std::sqrt(step * static_cast<double>(kernel))));
}

CpuSplit split_cpu_time(const profile::Thread& thread, const profile::Process& process, const Cell& user,
                        Micros kernel) {
  // The rate may have fallen since the start.
  const auto step =
      std::max<double>(longest_unsampled(process.identity), share_of(user.amount, user.samples));
  const Micros noise = sampling_noise(step, kernel);
  // The timer engine's samples divide the time that really passed, so their sum has no error of its own.
  const Micros most_gap = thread.engine == Engine::timer ? sampling_noise(step, 0) : noise;
  if (const Micros gap = excess(thread.cpu, user.amount + kernel); gap > most_gap)
    return {user.amount, kernel, lost_user_time(thread, process.status, user.amount, gap, noise)};
  if (thread.engine <= Engine::timer || kernel == 0)
    return split_in_proportion(thread.cpu, user.amount, kernel);
  // A perf event's samples are the better estimate, so the ticks take the error.
  const Micros rest = excess(thread.cpu, user.amount);
  kernel = std::clamp(kernel, excess(rest, sampling_noise(step, 0)), rest);
  return {thread.cpu - kernel, kernel};
}

// An experiment of format version 1 keeps the figures that it always had. Its rule trusted the ticks.
CpuSplit split_as_version_1(const profile::Thread& thread, const profile::Process& process, Micros user,
                            Micros kernel) {
  const Micros noise = sampling_noise(longest_unsampled(process.identity), kernel);
  const Micros ticked = thread.ticked_user.value_or(0);
  const Micros gap = excess(thread.cpu, std::max(user, ticked) + kernel);
  return split_in_proportion(gap <= noise || thread.engine == Engine::none ? thread.cpu : thread.cpu - gap,
                             ticked > user + noise ? ticked : user, kernel);
}

void scale_cpu_time(profile::Thread& thread, const profile::Process& process) {
  Cell user, kernel;
  for (const Cell& cell : thread.cells) {
    if (cell.metric == Metric::user) user.add(cell);
    if (cell.metric == Metric::kernel) kernel.add(cell);
  }
  const CpuSplit split = process.identity.tick
                             ? split_cpu_time(thread, process, user, kernel.amount)
                             : split_as_version_1(thread, process, user.amount, kernel.amount);
  scale_metric(thread.cells, Metric::kernel, split.kernel);
  scale_metric(thread.cells, Metric::user, split.user);
  if (user.amount == 0)
    charge_context(thread, thread.entry, Metric::user, split.user, life_by_phase(thread, process.status));
  const Micros placed = split.user + split.kernel;
  if (placed == thread.cpu) return;
  const PhaseTimes weights =
      placed > 0 ? time_by_phase(thread, false) : life_by_phase(thread, process.status);
  charge_context(thread, 0, Metric::user, split.lost, weights);
  charge_context(thread, 0, Metric::kernel, thread.cpu - placed - split.lost, weights);
}

// A call's time off the CPU includes the wait for a CPU after it woke. That is no longer after a long sleep
// than after a short one, so each recorded wait gives up an equal part of `surplus`, if it has that much.
void take_from_each_wait(Table<Cell>& cells, Micros surplus) {
  std::vector<Cell*> waits;
  double count = 0;
  for (Cell& cell : cells) {
    if (cell.metric != Metric::blocked || cell.samples == 0) continue;
    waits.push_back(&cell);
    count += static_cast<double>(cell.samples);
  }
  std::ranges::stable_sort(waits, {}, [](const Cell* cell) { return share_of(cell->amount, cell->samples); });
  for (Cell* cell : waits) {
    const double part =
        static_cast<double>(cell->samples) / std::max(count, static_cast<double>(cell->samples));
    const Micros taken = std::min(
        {cell->amount, surplus, static_cast<Micros>(std::llround(part * static_cast<double>(surplus)))});
    count -= static_cast<double>(std::exchange(cell->samples, 0));  // From here on, samples are of CPU time.
    cell->amount -= taken;
    surplus -= taken;
  }
}

void scale_blocked_time(profile::Thread& thread, const profile::Status& status) {
  const Micros runnable = thread.cpu + thread.preempted.value_or(0);
  const Micros blocked = excess(thread.elapsed(), runnable);
  const Micros placed = sum_of(thread.cells, Metric::blocked);
  take_from_each_wait(thread.cells, excess(placed, blocked));
  if (placed >= blocked) return scale_metric(thread.cells, Metric::blocked, blocked);
  if (!thread.preempted) return;

  const double slowdown = thread.cpu == 0 ? 1 : share_of(runnable, thread.cpu);
  const PhaseTimes running = time_by_phase(thread, false), in_calls = time_by_phase(thread, true);
  PhaseTimes unexplained = life_by_phase(thread, status);
  for (std::size_t i = 0; i < unexplained.size(); ++i) {
    unexplained[i] =
        excess(unexplained[i], static_cast<Micros>(slowdown * static_cast<double>(running[i])) + in_calls[i]);
  }
  charge_context(thread, 0, Metric::blocked, blocked - placed, unexplained);
}

// Of many short threads only some get a sample, and those stand for the rest. Each thread that got none takes
// the next of the samples of the short threads that were started in the same function.
void lend_samples(profile::Process& process) {
  struct Pool {
    std::vector<Cell> samples;
    std::size_t next = 0;
  };
  const double short_life =
      threshold::sampling_error * static_cast<double>(longest_unsampled(process.identity));
  std::map<std::uint32_t, Pool> pools;
  std::vector<profile::Thread*> unsampled;
  for (profile::Thread& thread : process.threads) {
    if (thread.serial == 0 || static_cast<double>(thread.cpu) > short_life) continue;
    const std::size_t before = pools[thread.entry].samples.size();
    std::ranges::copy_if(thread.cells, std::back_inserter(pools[thread.entry].samples),
                         [](const Cell& cell) { return is_cpu_time(cell.metric) && cell.amount > 0; });
    if (pools[thread.entry].samples.size() == before) unsampled.push_back(&thread);
  }
  for (profile::Thread* thread : unsampled) {
    Pool& pool = pools[thread->entry];
    if (pool.samples.empty()) continue;
    const Cell& lent = pool.samples[pool.next++ % pool.samples.size()];
    charge_context(*thread, lent.context, lent.metric, thread->cpu, life_by_phase(*thread, process.status));
  }
}

}  // namespace

void scale_to_clocks(profile::Process& process) {
  process.timeline.is_detailed |= process.timeline.cells.empty();  // What is added to it below will be.
  extend_ended_threads(process);
  lend_samples(process);
  for (profile::Thread& thread : process.threads) {
    scale_cpu_time(thread, process);
    scale_blocked_time(thread, process.status);
  }
  add_unsampled_time(process);
}

}  // namespace ov::analysis
