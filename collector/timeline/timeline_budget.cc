#include "collector/timeline/timeline_budget.h"

#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

namespace ov::collector {
namespace {

using profile::Timeline;
using profile::TimelineCell;

// User and kernel time compete for cells as one. Each other metric has a scale of its own.
std::size_t scale_of(const TimelineCell& cell) {
  return index(is_cpu_time(cell.metric) ? Metric::user : cell.metric);
}

using ScaleTotals = std::array<double, 256>;

ScaleTotals totals_by_scale(const Timeline& timeline) {
  ScaleTotals totals{};
  for (const TimelineCell& cell : timeline.cells) totals[scale_of(cell)] += static_cast<double>(cell.amount);
  return totals;
}

std::uint32_t slices_in_use(const Timeline& timeline) {
  return std::ranges::max(timeline.cells, {}, &TimelineCell::slice).slice + 1;
}

std::size_t cell_budget(const Timeline& timeline) {
  // No host has more CPUs, whatever the shared memory claims.
  constexpr double most_busy_threads = 1024;
  const double busy_threads = totals_by_scale(timeline)[index(Metric::user)] /
                              static_cast<double>(slices_in_use(timeline) * timeline.slice_length);
  return TimelineBudget::cells_of_process +
         std::llround(TimelineBudget::cells_of_busy_thread * std::min(busy_threads, most_busy_threads));
}

auto stratum_of(const TimelineCell& cell) {
  return std::tuple(cell.thread, cell.slice, cell.metric);
}

// Whether the slices are so many that little room would be left to tell a function's lines apart. A sleeping
// thread has the same cell in every slice, which takes next to no room in a file.
bool has_too_many_slices(const Timeline& timeline, const auto& function_of, std::size_t budget) {
  constexpr std::size_t blocked_cells_for_one = 4;
  profile::Table<TimelineCell> by_function = timeline.cells;
  for (TimelineCell& cell : by_function) cell.context = function_of(cell);
  combine(by_function);
  const std::size_t blocked = std::ranges::count(by_function, Metric::blocked, &TimelineCell::metric);
  return by_function.size() - blocked + blocked / blocked_cells_for_one > budget * 3 / 4;
}

// The share of its scale's total under which a cell is small, so that about `budget` cells remain: the large
// ones, and one for each such share that the small ones add up to.
double small_share(const Timeline& timeline, const ScaleTotals& totals, std::size_t budget) {
  std::vector<double> shares;
  for (const TimelineCell& cell : timeline.cells)
    shares.push_back(static_cast<double>(cell.amount) / std::max(1.0, totals[scale_of(cell)]));
  std::ranges::sort(shares, std::greater());
  double rest = std::accumulate(shares.begin(), shares.end(), 0.0);
  std::size_t large = 0;
  for (; large + 1 < budget && shares[large] * static_cast<double>(budget - large) > rest; ++large)
    rest -= shares[large];
  return std::max(0.0, rest) / static_cast<double>(budget - large);
}

// Moves amounts between two small cells until one is empty or has `limit`. Returns the other.
TimelineCell* join_small_cells(TimelineCell& a, TimelineCell& b, std::uint64_t limit, double chance) {
  const std::uint64_t sum = a.amount + b.amount;
  const std::uint64_t more = std::min(sum, limit), less = sum - more;
  const bool first_wins = chance * static_cast<double>(more - less) < static_cast<double>(a.amount - less);
  TimelineCell& winner = first_wins ? a : b;
  TimelineCell& loser = first_wins ? b : a;
  winner.amount = more;
  loser.amount = less;
  return more < limit ? &winner : &loser;
}

void thin_cells(Timeline& timeline, const auto& function_of, std::size_t budget, std::minstd_rand& random) {
  const ScaleTotals totals = totals_by_scale(timeline);
  const double share = small_share(timeline, totals, budget);
  std::ranges::sort(timeline.cells, {}, [&](const TimelineCell& cell) {
    return std::tuple(stratum_of(cell), function_of(cell), cell.context);
  });
  std::uniform_real_distribution<double> chance;
  TimelineCell* open = nullptr;
  for (TimelineCell& cell : timeline.cells) {
    const auto limit =
        static_cast<std::uint64_t>(std::min(std::ceil(share * totals[scale_of(cell)]), 0x1p62));
    if (cell.amount >= limit) continue;
    const bool has_partner = open != nullptr && stratum_of(*open) == stratum_of(cell);
    open = has_partner ? join_small_cells(*open, cell, limit, chance(random)) : &cell;
  }
  std::erase_if(timeline.cells, [](const TimelineCell& cell) { return cell.amount == 0; });
  combine(timeline.cells);
}

}  // namespace

void TimelineBudget::enforce(Timeline& timeline, std::span<const std::uint32_t> functions) {
  if (timeline.cells.size() <= next_check_) return;
  const auto function_of = [&](const TimelineCell& cell) {
    return cell.context < functions.size() ? functions[cell.context] : cell.context;
  };
  const std::size_t budget = cell_budget(timeline);
  while (timeline.cells.size() > budget && slices_in_use(timeline) >= 2 * least_slices &&
         has_too_many_slices(timeline, function_of, budget)) {
    timeline.coarsen(2 * timeline.slice_length);
  }
  if (timeline.cells.size() > budget) thin_cells(timeline, function_of, budget, random_);
  // Each thinning adds a little error and sorts all cells, so some must come in before the next.
  next_check_ = std::max(budget, timeline.cells.size() + timeline.cells.size() / 8);
}

}  // namespace ov::collector
