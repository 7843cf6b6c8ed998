// A thread's total is its CPU clock, and samples only apportion it.
//
// User samples and kernel ticks are two independent estimates, so their sum misses the clock a little: both
// are then scaled to it. A larger gap is time that neither source saw, which is kernel time between two
// ticks.
#include <array>
#include <cmath>
#include <map>

#include "profile/process.h"

namespace ov::profile {
namespace {

// The longest scheduler tick of any common kernel.
constexpr Micros longest_tick = 10'000;
constexpr std::size_t phase_count = 3;

template <class Row>
Micros column_sum(const Table<Row>& cells, Micros Row::*column) {
  Micros sum = 0;
  for (const Row& cell : cells) sum += cell.*column;
  return sum;
}

Micros clamped_difference(Micros a, Micros b) {
  return a > b ? a - b : 0;
}

// Rounds the running sum rather than each cell, so that the column adds up to `target` exactly.
template <class Row>
void scale_column(Table<Row>& cells, Micros Row::*column, Micros target) {
  const Micros sum = column_sum(cells, column);
  if (sum == 0 || sum == target) return;
  const double factor = static_cast<double>(target) / static_cast<double>(sum);
  Micros seen = 0;
  Micros given = 0;
  for (Row& cell : cells) {
    seen += cell.*column;
    const Micros due = seen == sum ? target : std::min<Micros>(target, static_cast<double>(seen) * factor);
    cell.*column = due - given;
    given = due;
  }
}

// How much of the thread's life falls in each phase.
std::array<Micros, phase_count> life_by_phase(const Thread& thread, const Status& status) {
  const Micros init = std::clamp(status.mpi_init.value_or(thread.end), thread.start, thread.end);
  const Micros finalize = std::clamp(status.mpi_finalize.value_or(thread.end), init, thread.end);
  const Micros paused_in_main = std::min(thread.paused, status.paused_in_main);
  return {clamped_difference(init - thread.start, thread.paused - paused_in_main),
          clamped_difference(finalize - init, paused_in_main), thread.end - finalize};
}

// Adds `amount` to one column of a context, split over the phases by `weights`.
void charge_context(Thread& thread, std::uint32_t context, Micros Cell::*column, Micros amount,
                    const std::array<Micros, phase_count>& weights) {
  if (amount == 0) return;
  Table<Cell> parts;
  for (std::size_t phase = 0; phase < phase_count; ++phase) {
    if (weights[phase] > 0)
      parts.emplace_back(Cell{context, static_cast<Phase>(phase)}).*column = weights[phase];
  }
  if (parts.empty()) parts.emplace_back(Cell{context}).*column = 1;
  scale_column(parts, column, amount);
  const std::size_t ordered = thread.cells.size();
  thread.cells.insert(thread.cells.end(), parts.begin(), parts.end());
  combine(thread.cells, ordered);
}

std::array<Micros, phase_count> cpu_by_phase(const Thread& thread) {
  std::array<Micros, phase_count> time{};
  for (const Cell& cell : thread.cells) time[static_cast<std::size_t>(cell.phase)] += cell.user + cell.kernel;
  return time;
}

void settle_cpu(Thread& thread, const Status& status, Micros period) {
  const Micros sampled_user = column_sum(thread.cells, &Cell::user);
  const Micros kernel = column_sum(thread.cells, &Cell::kernel);
  const auto step = static_cast<double>(std::max(period, longest_tick));
  const auto noise = static_cast<Micros>(2 * step + 2 * std::sqrt(step * static_cast<double>(kernel)));

  // User samples can be lost, as when the program blocks our signal with a raw system call. The tick's count
  // of user time then keeps that time from passing for the kernel's.
  const Micros ticked_user = thread.ticked_user.value_or(0);
  const Micros user = ticked_user > sampled_user + noise ? ticked_user : sampled_user;
  Micros unseen = clamped_difference(thread.cpu, std::max(user, ticked_user) + kernel);
  if (unseen <= noise || thread.engine == Engine::none) unseen = 0;

  const Micros seen = thread.cpu - unseen;
  const double kernel_share =
      kernel == 0 ? 0 : static_cast<double>(kernel) / static_cast<double>(user + kernel);
  const Micros kernel_due = std::min<Micros>(seen, std::llround(kernel_share * static_cast<double>(seen)));
  scale_column(thread.cells, &Cell::kernel, kernel_due);
  scale_column(thread.cells, &Cell::user, seen - kernel_due);
  if (sampled_user == 0) {
    charge_context(thread, thread.entry, &Cell::user, seen - kernel_due, life_by_phase(thread, status));
  }
  charge_context(thread, 0, &Cell::kernel, unseen,
                 seen > 0 ? cpu_by_phase(thread) : life_by_phase(thread, status));
}

void settle_blocked(Thread& thread, const Status& status) {
  const Micros runnable = thread.cpu + thread.preempted.value_or(0);
  const Micros blocked = clamped_difference(thread.elapsed(), runnable);
  const Micros placed = column_sum(thread.cells, &Cell::blocked);
  if (placed >= blocked) return scale_column(thread.cells, &Cell::blocked, blocked);
  if (!thread.preempted) return;

  std::array<Micros, phase_count> unexplained = life_by_phase(thread, status);
  const double stretch =
      thread.cpu == 0 ? 1 : static_cast<double>(runnable) / static_cast<double>(thread.cpu);
  for (const Cell& cell : thread.cells) {
    Micros& rest = unexplained[static_cast<std::size_t>(cell.phase)];
    const auto running = static_cast<Micros>(stretch * static_cast<double>(cell.user + cell.kernel));
    rest = clamped_difference(rest, running + cell.blocked);
  }
  charge_context(thread, 0, &Cell::blocked, blocked - placed, unexplained);
}

// Of many short threads only some get a sample, and those stand for the rest. Each thread that got none takes
// the next of the samples of the short threads that were started in the same function.
void lend_samples(Process& process) {
  struct Pool {
    std::vector<Cell> samples;
    std::size_t next = 0;
  };
  const Micros short_life = 2 * std::max(process.identity.period, longest_tick);
  const auto is_short = [&](const Thread& thread) { return thread.serial > 0 && thread.cpu <= short_life; };
  std::map<std::uint32_t, Pool> pools;
  std::vector<Thread*> unsampled;
  for (Thread& thread : process.threads) {
    if (!is_short(thread)) continue;
    const std::size_t before = pools[thread.entry].samples.size();
    std::ranges::copy_if(thread.cells, std::back_inserter(pools[thread.entry].samples),
                         [](const Cell& cell) { return cell.user + cell.kernel > 0; });
    if (pools[thread.entry].samples.size() == before) unsampled.push_back(&thread);
  }
  for (Thread* thread : unsampled) {
    Pool& pool = pools[thread->entry];
    if (pool.samples.empty()) continue;
    const Cell& lent = pool.samples[pool.next++ % pool.samples.size()];
    charge_context(*thread, lent.context, &Cell::user, lent.user, life_by_phase(*thread, process.status));
    charge_context(*thread, lent.context, &Cell::kernel, lent.kernel, life_by_phase(*thread, process.status));
  }
}

}  // namespace

void settle(Process& process) {
  lend_samples(process);
  for (Thread& thread : process.threads) {
    settle_cpu(thread, process.status, process.identity.period);
    settle_blocked(thread, process.status);
  }
}

void settle_timeline(Process& process) {
  Cell placed, unplaced;
  for (const Thread& thread : process.threads) {
    for (const Cell& cell : thread.cells) (cell.context == 0 ? unplaced : placed).add(cell);
  }
  Table<TimelineCell>& cells = process.timeline.cells;
  scale_column(cells, &TimelineCell::user, placed.user + unplaced.user);
  scale_column(cells, &TimelineCell::kernel, placed.kernel);
  scale_column(cells, &TimelineCell::blocked, placed.blocked);
  if (unplaced.kernel == 0) return;

  Table<TimelineCell> unseen;
  for (const TimelineCell& cell : cells) unseen.push_back({0, cell.slice, 0, cell.user + cell.kernel, 0});
  combine(unseen);
  scale_column(unseen, &TimelineCell::kernel, unplaced.kernel);
  const std::size_t ordered = cells.size();
  cells.insert(cells.end(), unseen.begin(), unseen.end());
  combine(cells, ordered);
}

}  // namespace ov::profile
