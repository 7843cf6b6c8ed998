#include "symbols/loops/accesses.h"

#include <algorithm>
#include <cmath>

#include "symbols/loops/trip_count.h"

namespace ov::symbols {
namespace {

constexpr std::size_t max_stride_levels = 4;
constexpr std::size_t max_access_readings = 256;
constexpr std::size_t max_compared_accesses = 64;
constexpr std::int64_t neighbourhood_bytes = 64;
constexpr double largest_extent = 0x1p56;

struct AccessGroup {
  bool is_store;
  Change moves;
  Value key;  // Where its bytes start. For an access that is not regular, the part that never changes.
  const ArrayOperand* first;
  std::vector<ArrayOperand> members;
};

// The unbroken stretches of memory that the operands cover in one iteration, as starts and ends. An inner
// loop that was unrolled completely leaves a long one.
std::map<Value, Value> stretches_of(std::span<const ArrayOperand> operands) {
  std::multimap<Value, std::int64_t> lengths;
  for (const ArrayOperand& each : operands) lengths.emplace(each.address, each.operation->memory->bytes);
  std::map<Value, Value> stretches;
  for (const auto& [address, length] : lengths) {
    if (stretches.empty() || address > stretches.rbegin()->second) stretches[address] = address;
    Value& end = stretches.rbegin()->second;
    end = std::max(end, address.plus(length));
  }
  return stretches;
}

class AccessFinder {
 public:
  AccessFinder(SampledStacks& stacks, FunctionModel& model, std::uint32_t loop,
               const profile::HotLoop& result)
      : stacks_(stacks), model_(model), loop_(loop), unrolled_(result.unrolled.value_or(1)) {
    // Addresses compare only within a process, so the readings are those of the thread with most.
    const std::vector<Reading>& all = stacks.readings(model, loop);
    std::span<const Reading> longest;
    for (auto first = all.begin(), last = first; first != all.end(); first = last) {
      const auto thread = [&](const Reading& each) {
        return std::pair(stacks.samples()[each.sample].pid, stacks.samples()[each.sample].tid);
      };
      last =
          std::find_if(first, all.end(), [&](const Reading& each) { return thread(each) != thread(*first); });
      if (last - first > std::ssize(longest)) longest = {first, last};
    }
    for (std::size_t i = 0; i < longest.size(); i += longest.size() / max_access_readings + 1)
      of_one_thread_.push_back(longest[i]);
    for (std::size_t i = 0; i < all.size(); i += all.size() / 32 + 1) of_any_thread_.push_back(all[i]);
    for (std::uint32_t level = loop; level != none && trips_.size() < max_stride_levels;
         level = model.parent(level))
      trips_.push_back(typical_trip_count(model_, level, stacks_.readings(model_, level)));
  }

  AccessGroup group_of(const ArrayOperand& operand, Value stretch_start, bool is_store) {
    AccessGroup group{is_store, model_.induction.change(operand.address, loop_), stretch_start, &operand};
    if (group.moves.is_regular()) return group;
    group.key = {};
    for (const Term& term : model_.values().terms(operand.address)) {
      if (model_.induction.change(model_.values().of(term.symbol), loop_).is_invariant())
        group.key = model_.values().add(group.key, model_.values().of(term.symbol), term.factor);
    }
    return group;
  }

  // Whether they walk the same part of an array.
  bool are_neighbours(const AccessGroup& a, const AccessGroup& b) {
    if (a.moves.pattern != b.moves.pattern) return false;
    if (!a.moves.is_regular()) return a.key == b.key;
    if (a.moves.step != b.moves.step) return false;
    const Value apart = model_.values().subtract(b.key, a.key);
    const Value stride = model_.values().divide(a.moves.step, unrolled_).value_or(a.moves.step);
    if (apart.is_constant() && std::abs(apart.constant) <= neighbourhood_bytes) return true;
    // An unrolled copy is a whole number of source strides away.
    const auto lead = [&](Value value) {
      return value.is_constant() ? value.constant : model_.values().terms(value).back().factor;
    };
    if (stride.is_zero() || apart.is_constant() != stride.is_constant()) return false;
    const std::int64_t strides =
        std::llround(static_cast<double>(lead(apart)) / static_cast<double>(lead(stride)));
    const Value rest = model_.values().add(apart, stride, -strides);
    return std::abs(strides) <= unrolled_ && rest.is_constant() &&
           std::abs(rest.constant) <= neighbourhood_bytes;
  }

  profile::LoopAccess describe(const AccessGroup& group) {
    profile::LoopAccess access{group.is_store, group.moves.pattern, group.first->element_bytes};
    const Value address = group.first->address;
    double extent = group.first->operation->memory->bytes;
    bool is_whole = true;  // Whether `extent` takes in every loop of the function.
    bool is_reused = false;
    for (std::uint32_t level = loop_; level != none && access.strides.size() < trips_.size();
         level = model_.parent(level)) {
      const Change moves = model_.induction.change(address, level);
      const std::optional<std::int64_t> stride = moves.is_regular() ? usual_value(moves.step) : std::nullopt;
      const std::optional<double> trips = trips_[access.strides.size()];
      is_whole &= stride && (trips || *stride == 0);
      if (!stride) break;
      access.strides.push_back(*stride);
      const double step = std::abs(static_cast<double>(*stride));
      if (level == loop_ && trips)
        extent = std::max(extent,
                          step / unrolled_ < neighbourhood_bytes ? step : step - step / unrolled_ + extent);
      is_reused |= !trips || (level != loop_ && step < std::min<double>(extent, neighbourhood_bytes));
      if (trips) extent += step * (*trips - 1);
      if (!is_reused) access.swept_bytes = std::llround(std::min(extent, largest_extent));
    }
    // A caller may pass another part of the array each time, which only the sampled addresses show.
    const std::optional<double> seen = sampled_extent(address);
    if (is_whole || seen) {
      const bool is_more = seen && (!is_whole || *seen > 1.5 * extent);
      access.footprint_bytes =
          std::llround(std::min(is_more ? std::max(*seen, extent) : extent, largest_extent));
    }
    return access;
  }

  // Whether two accesses start so close together that they cover much the same memory.
  bool overlap(const AccessGroup& a, const AccessGroup& b, std::uint64_t footprint) {
    if (a.moves.pattern != b.moves.pattern || a.moves.step != b.moves.step) return false;
    const std::optional<std::int64_t> apart = usual_value(model_.values().subtract(a.key, b.key));
    return apart && std::abs(static_cast<double>(*apart)) <= static_cast<double>(footprint) / 2;
  }

 private:
  std::optional<std::int64_t> usual_value(Value value) {
    if (value.is_constant()) return value.constant;
    const auto [entry, is_new] = usual_values_.try_emplace(value);
    if (!is_new) return entry->second;
    std::map<std::int64_t, int> counts;
    int total = 0;
    for (const Reading& reading : of_any_thread_) {
      if (const std::optional<std::int64_t> each = stacks_.evaluate(reading, value)) ++counts[*each], ++total;
    }
    for (const auto& [each, count] : counts) {
      if (4 * count >= 3 * total && count > 1) entry->second = each;
    }
    return entry->second;
  }

  // The range of the sampled addresses, less the holes between separate arrays.
  std::optional<double> sampled_extent(Value address) {
    std::vector<std::int64_t> addresses;
    for (const Reading& reading : of_one_thread_) {
      if (const std::optional<std::int64_t> each = stacks_.evaluate(reading, address))
        addresses.push_back(*each);
    }
    if (addresses.size() < 12) return std::nullopt;
    std::ranges::sort(addresses);
    std::vector<double> gaps;
    for (std::size_t i = 1; i < addresses.size(); ++i)
      gaps.push_back(static_cast<double>(addresses[i]) - static_cast<double>(addresses[i - 1]));
    std::ranges::sort(gaps);
    const double hole = 12 * std::max(gaps[gaps.size() * 3 / 4], double{neighbourhood_bytes});
    double extent = 0, kept = 0;
    for (const double gap : gaps) {
      if (gap <= hole) extent += gap, ++kept;
    }
    return extent * static_cast<double>(addresses.size() + 1) / kept;
  }

  SampledStacks& stacks_;
  FunctionModel& model_;
  std::uint32_t loop_;
  std::int64_t unrolled_;
  std::vector<Reading> of_one_thread_, of_any_thread_;
  std::vector<std::optional<double>> trips_;  // Of the loop, and of those around it.
  std::map<Value, std::optional<std::int64_t>> usual_values_;
};

}  // namespace

void add_accesses(SampledStacks& stacks, FunctionModel& model, std::uint32_t loop,
                  std::span<const ArrayOperand> operands, profile::HotLoop& result) {
  AccessFinder finder(stacks, model, loop, result);
  std::vector<AccessGroup> groups;
  std::map<Address, std::uint32_t> group_at;
  const std::map<Value, Value> stretches = stretches_of(operands);
  for (const ArrayOperand& operand : operands) {
    for (const bool is_store : {false, true}) {
      if (!(is_store ? operand.operation->memory->writes : operand.operation->memory->reads)) continue;
      const Value start = std::prev(stretches.upper_bound(operand.address))->first;
      const AccessGroup group = finder.group_of(operand, start, is_store);
      auto same = std::ranges::find_if(groups, [&](const AccessGroup& other) {
        return other.is_store == is_store && finder.are_neighbours(other, group);
      });
      if (same == groups.end()) same = groups.insert(same, group);
      group_at[operand.operation->address] = same - groups.begin();
      same->members.push_back(operand);
    }
  }
  for (const AccessGroup& group : groups) {
    profile::LoopAccess access = finder.describe(group);
    std::vector<ArrayOperand> near = group.members;
    for (const AccessGroup& other : groups) {
      if (other.is_store != group.is_store && finder.are_neighbours(group, other))
        near.insert(near.end(), other.members.begin(), other.members.end());
    }
    for (const auto& [start, end] : stretches_of(near)) access.used_bytes += end.constant - start.constant;
    const auto is_same_array = [&](std::uint32_t other) {
      return result.accesses[other].array == other &&
             finder.overlap(groups[other], group, access.footprint_bytes.value_or(0));
    };
    while (access.array < result.accesses.size() &&
           (groups.size() > max_compared_accesses || !is_same_array(access.array)))
      ++access.array;
    result.accesses.push_back(std::move(access));
  }
  for (profile::LoopInstruction& instruction : result.instructions) {
    if (const auto group = group_at.find(instruction.address); group != group_at.end())
      instruction.access = group->second;
  }
}

}  // namespace ov::symbols
