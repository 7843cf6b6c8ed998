// The longest chain of dependent instructions. With unlimited ports, each instruction starts when its
// operands are ready. After a few iterations those times grow by a fixed amount in each, which is the chain's
// length.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/loops/bounds.h"
#include "analysis/loops/thresholds.h"

namespace ov::analysis {
namespace {

using symbols::Operation;
using symbols::Register;
using symbols::Work;

constexpr std::size_t warm_iterations = 6, timed_iterations = 6;

struct ChainEvent {
  double ready = 0;
  std::size_t cause = SIZE_MAX;  // The event that it waited for.
  bool by_address = false;
  bool by_addend = false;
};

bool is_in_address(const Operation& operation, Register r) {
  return operation.memory && (operation.memory->address.base == r || operation.memory->address.index == r);
}

// One event for each instruction of each iteration.
std::vector<ChainEvent> schedule(std::span<const PathInstruction> path, std::span<const double> weights) {
  std::vector<ChainEvent> events(path.size() * (warm_iterations + timed_iterations));
  std::vector<std::vector<Register>> reads(path.size()), writes(path.size());
  for (std::size_t i = 0; i < path.size(); ++i) {
    for (Register r = 0; r < symbols::register_total; ++r) {
      if (path[i].operation->reads[r]) reads[i].push_back(r);
      // A callee's results are taken to depend on nothing.
      if (path[i].operation->writes[r] || path[i].operation->work == Work::call) writes[i].push_back(r);
    }
  }
  std::vector<std::size_t> writers(symbols::register_total, SIZE_MAX);
  std::map<std::uint32_t, std::size_t> stores;
  for (std::size_t number = 0; number < events.size(); ++number) {
    const std::size_t i = number % path.size();
    const Operation& operation = *path[i].operation;
    const InstructionCost& cost = *path[i].cost;
    ChainEvent& event = events[number];
    const auto wait_for = [&](std::size_t cause, double latency, bool by_address, bool by_addend) {
      if (cause != SIZE_MAX && events[cause].ready + latency >= event.ready)
        event = {events[cause].ready + latency, cause, by_address, by_addend};
    };
    const bool loads = operation.memory && operation.memory->reads;
    const bool is_free = operation.copies || (operation.memory && !loads);
    if (weights[i] > 0 && operation.work != Work::call) {
      for (const Register r : reads[i]) {
        const bool by_address = is_in_address(operation, r);
        wait_for(writers[r],
                 by_address && loads ? cost.full_latency
                 : is_free           ? 0
                                     : cost.latency,
                 by_address, r == operation.last_operand);
      }
      // Recent cores pass a general register through memory in no time.
      if (const auto store = stores.find(path[i].cell); loads && store != stores.end())
        wait_for(store->second, operation.work == Work::integer ? 0 : cost.full_latency, false,
                 operation.last_operand == symbols::no_register);
    }
    for (const Register r : writes[i]) {
      // An address register that a load also steps is ready long before the data is.
      writers[r] = is_in_address(operation, r) && operation.steps_address ? SIZE_MAX : number;
    }
    if (operation.memory && operation.memory->writes && path[i].cell != 0) stores[path[i].cell] = number;
  }
  return events;
}

ChainKind kind_of_chain(std::span<const PathInstruction> path, const std::vector<ChainEvent>& events,
                        const std::vector<std::size_t>& chain) {
  bool uses_memory = false;
  std::set<Work> works;
  for (const std::size_t number : chain) {
    const PathInstruction& each = path[number % path.size()];
    const Operation& operation = *each.operation;
    if (events[number].by_address) return ChainKind::pointer_chase;
    if (each.cell != 0 && each.walks_array) return ChainKind::recurrence;
    uses_memory |= each.cell != 0;
    if (operation.work == Work::fused && !events[number].by_addend) return ChainKind::recurrence;
    if (operation.work != Work::move && operation.work != Work::shuffle)
      works.insert(operation.work == Work::fused ? Work::add : operation.work);
  }
  if (works.size() != 1 || *works.begin() < Work::convert || *works.begin() > Work::multiply)
    return ChainKind::recurrence;
  // A running sum that is stored or computed with on the way can't be reordered.
  std::set<std::size_t> members;
  for (const std::size_t number : chain) members.insert(number % path.size());
  symbols::RegisterSet partial;
  for (std::size_t step = 0; step < 2 * path.size(); ++step) {
    const PathInstruction& each = path[step % path.size()];
    const Operation& operation = *each.operation;
    const bool reads_partial = (operation.reads & partial).any(),
               is_member = members.contains(step % path.size());
    if (reads_partial && !is_member && (operation.is_arithmetic() || each.walks_array))
      return ChainKind::recurrence;
    partial &= ~operation.writes;
    if (is_member || (reads_partial && operation.copies)) partial |= operation.writes;
  }
  return uses_memory ? ChainKind::through_memory : ChainKind::reduction;
}

}  // namespace

DependencyChain longest_chain(std::span<const PathInstruction> path, std::span<const double> weights) {
  const std::vector<ChainEvent> events = schedule(path, weights);
  const std::size_t span = timed_iterations * path.size();
  DependencyChain result;
  std::size_t last = SIZE_MAX;
  for (std::size_t number = events.size() - path.size(); number < events.size(); ++number) {
    const double cycles = (events[number].ready - events[number - span].ready) / timed_iterations;
    if (cycles > result.cycles) result.cycles = cycles, last = number;
  }
  // Going back from there first passes what hangs from the chain, and then goes round it.
  std::vector<std::size_t> trail;
  std::map<std::size_t, std::size_t> positions;
  for (; last != SIZE_MAX; last = events[last].cause) {
    const auto [position, is_new] = positions.try_emplace(last % path.size(), trail.size());
    if (!is_new) {
      trail.erase(trail.begin(), trail.begin() + static_cast<std::ptrdiff_t>(position->second));
      break;
    }
    trail.push_back(last);
  }
  if (last == SIZE_MAX) return {};
  for (const std::size_t number : trail) result.members.push_back(number % path.size());
  result.kind = kind_of_chain(path, events, trail);
  return result;
}

std::optional<double> chain_cycles_in_practice(double modelled, std::optional<double> measured,
                                               double run_instructions, bool is_innermost) {
  if (run_instructions < threshold::reorder_window) return std::nullopt;
  if (!measured || *measured >= threshold::outruns_chain * modelled) return modelled;
  // The core did overlap the runs, or the chain runs through a nested loop that the path leaves out.
  if (!is_innermost || run_instructions < threshold::partly_overlapped_run) return std::nullopt;
  // Nothing overlaps a long run, so the processor is quicker than its model.
  return *measured >= threshold::least_latency_share * modelled ? measured : std::nullopt;
}

}  // namespace ov::analysis
