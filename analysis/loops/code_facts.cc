#include "analysis/loops/code_facts.h"

#include <cmath>

#include "analysis/loops/thresholds.h"

namespace ov::analysis {
namespace {

using profile::MemoryRole;
using symbols::Operation;
using symbols::Work;

Obstacle find_obstacle(const StoredLoop& stored, const OperationCounts& counts) {
  const profile::HotLoop& record = *stored.record;
  if (counts.calls > 0) return Obstacle::call;
  const auto is_root = [](const std::string& callee) { return callee == "sqrt" || callee == "sqrtf"; };
  if (std::ranges::any_of(record.callees, is_root)) return Obstacle::errno_check;
  if (!record.is_counted) return Obstacle::uncounted;
  const auto is_indirect = [](const profile::LoopAccess& access) {
    return access.pattern != AccessPattern::regular;
  };
  if (std::ranges::any_of(record.accesses, is_indirect)) return Obstacle::indirect_access;
  if (counts.branches > 0) return Obstacle::branch;
  const auto has_gaps = [&](const profile::LoopAccess& access) {
    return access.strides.empty() ||
           std::abs(access.strides[0]) > std::int64_t{access.element_bytes} * record.unrolled.value_or(1);
  };
  return std::ranges::any_of(record.accesses, has_gaps) ? Obstacle::stride : Obstacle::unknown;
}

// 0 for main memory. A shared cache is divided among the workers that run under it.
std::optional<std::uint32_t> cache_level_for(const profile::Processor& processor,
                                             std::optional<std::uint64_t> bytes, double busy_share) {
  if (!bytes || processor.caches.empty()) return std::nullopt;
  for (const profile::Cache& cache : processor.caches) {
    if (static_cast<double>(*bytes) * std::max(1.0, cache.cpus * busy_share) <=
        static_cast<double>(cache.bytes))
      return cache.level;
  }
  return 0;
}

// The share of the cache lines that it touches which an access uses, with this stride.
double line_use(double bytes, std::int64_t stride) {
  return stride == 0 ? 1
                     : std::min(1.0, bytes / std::min(std::abs(static_cast<double>(stride)),
                                                      2 * threshold::cache_line_bytes));
}

// The loop around this one in which fewest accesses would be strided, if that is fewer than now.
std::uint32_t find_better_inner_loop(const Model& model, const profile::HotLoop& record,
                                     const HotLoop& loop) {
  auto fewest = std::ranges::count_if(loop.accesses, &ArrayAccess::wastes_cache_lines);
  std::uint32_t best = none;
  std::size_t level = 1;
  for (std::uint32_t outer = model.loops[loop.loop].parent; outer != none;
       outer = model.loops[outer].parent, ++level) {
    std::ptrdiff_t strided = 0;
    bool puts_one_in_order = false;  // A loop over time steps moves no access at all.
    for (std::size_t i = 0; i < record.accesses.size(); ++i) {
      const profile::LoopAccess& access = record.accesses[i];
      const std::int64_t unit = std::int64_t{access.element_bytes} * (level == 1 ? record.jammed : 1);
      const bool is_strided = level >= access.strides.size() || std::abs(access.strides[level]) > 2 * unit;
      strided += is_strided ? 1 : 0;
      puts_one_in_order |= loop.accesses[i].wastes_cache_lines && !is_strided && access.strides[level] != 0;
    }
    if (puts_one_in_order && strided < fewest) fewest = strided, best = outer;
  }
  return best;
}

}  // namespace

OperationCounts count_operations(const StoredLoop& stored) {
  OperationCounts counts;
  for (std::size_t i = 0; i < stored.operations.size(); ++i) {
    const profile::LoopInstruction& instruction = stored.record->instructions[i];
    const Operation& operation = stored.operations[i];
    if (!is_on_hot_path(instruction)) continue;
    ++counts.instructions;
    counts.flops += operation.flops();
    counts.calls += operation.work == Work::call ? 1 : 0;
    const bool is_conditional =
        operation.condition != symbols::Condition::other || operation.reads[symbols::flags_register];
    counts.branches += operation.work == Work::branch && is_conditional ? 1 : 0;
    counts.divisions += operation.work == Work::divide || operation.divides_integers ? operation.lanes() : 0;
    counts.square_roots += operation.work == Work::square_root ? operation.lanes() : 0;
    counts.spills += instruction.memory == MemoryRole::stack ? 1 : 0;
    if (!operation.memory || instruction.memory != MemoryRole::array) continue;
    counts.gathers += operation.memory->gathers ? 1 : 0;
    counts.bytes_loaded += operation.memory->reads ? operation.memory->bytes : 0;
    counts.bytes_stored += operation.memory->writes ? operation.memory->bytes : 0;
  }
  counts.branches = std::max(0.0, counts.branches - 1);
  return counts;
}

void describe_work(const StoredLoop& stored, HotLoop& loop) {
  const profile::HotLoop& record = *stored.record;
  OperationCounts counts = count_operations(stored);
  double conditional = 0, arithmetic = 0, in_vectors = 0;
  bool calls = false;
  std::map<std::uint32_t, std::uint32_t> widths;
  for (std::size_t i = 0; i < stored.operations.size(); ++i) {
    const Operation& operation = stored.operations[i];
    const Frequency frequency = record.instructions[i].frequency;
    if (frequency == Frequency::never) continue;
    calls |= operation.work == Work::call;
    if (frequency != Frequency::always) conditional += operation.flops();
    if (operation.is_arithmetic()) ++arithmetic;
    if (operation.is_arithmetic() && operation.vector_bits != 0)
      ++in_vectors, ++widths[operation.vector_bits];
  }
  loop.has_fixed_work = !calls && conditional <= threshold::conditional_work * counts.flops;
  if (arithmetic > 0) loop.vector_pct = percent(in_vectors, arithmetic);
  if (!widths.empty())
    loop.vector_bits = std::ranges::max_element(widths, {}, [](auto& each) { return each.second; })->first;
  if (const double bytes = counts.bytes_loaded + counts.bytes_stored; bytes > 0 && loop.has_fixed_work)
    loop.flops_per_byte = counts.flops / bytes;
  loop.obstacle = find_obstacle(stored, counts);
  if (!record.unrolled) return;
  loop.unrolled = *record.unrolled * record.jammed;
  for (double* count :
       {&counts.instructions, &counts.flops, &counts.bytes_loaded, &counts.bytes_stored, &counts.calls,
        &counts.branches, &counts.divisions, &counts.square_roots, &counts.gathers, &counts.spills}) {
    *count /= *loop.unrolled;
  }
  loop.operations = counts;
}

void describe_accesses(const Model& model, const StoredLoop& stored, std::uint32_t workers,
                       std::uint32_t host_cpus, HotLoop& loop) {
  const profile::HotLoop& record = *stored.record;
  const double busy_share = std::min(1.0, static_cast<double>(workers) / std::max(host_cpus, 1U));
  const std::int64_t unrolled = record.unrolled.value_or(1);
  std::vector<double> bytes(record.accesses.size());
  std::vector<std::uint32_t> lines(bytes.size());
  for (std::size_t i = 0; i < stored.operations.size(); ++i) {
    const profile::LoopInstruction& instruction = record.instructions[i];
    if (instruction.access == none || !stored.operations[i].memory) continue;
    bytes[instruction.access] += stored.operations[i].memory->bytes;
    lines[instruction.access] = instruction.line;
  }
  struct ArrayUse {
    std::optional<std::uint64_t> footprint;  // These two are the largest among its accesses.
    std::uint64_t swept = 0;
    double loaded = 0;  // The new bytes in an iteration.
    double written = 0;
    double use = 1;  // The least share of its cache lines.
  };
  std::map<std::uint32_t, ArrayUse> arrays;
  double efficiency = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const profile::LoopAccess& source = record.accesses[i];
    const double each =
        std::max<double>(source.used_bytes / static_cast<double>(unrolled), source.element_bytes);
    ArrayAccess access{source.is_store,
                       source.pattern,
                       source.element_bytes,
                       std::nullopt,
                       source.footprint_bytes,
                       cache_level_for(*stored.processor, source.footprint_bytes, busy_share),
                       lines[i]};
    if (!source.strides.empty() && (record.unrolled || source.strides[0] == 0))
      access.stride_bytes = source.strides[0] / unrolled;
    const double use = access.stride_bytes ? line_use(each, *access.stride_bytes) : 0;
    access.wastes_cache_lines = access.stride_bytes && use <= threshold::wasteful_line_use;
    access.swept_level = cache_level_for(*stored.processor, source.swept_bytes, busy_share);
    efficiency += use;
    loop.accesses.push_back(access);

    auto& [footprint, swept, loaded, written, least_use] = arrays[source.array];
    swept = std::max(swept, source.swept_bytes);
    footprint = std::max(footprint, source.footprint_bytes);
    const double in_lines = std::max(each, threshold::cache_line_bytes) * static_cast<double>(unrolled);
    const double fresh = source.strides.empty()
                             ? bytes[i]
                             : std::min(std::abs(static_cast<double>(source.strides[0])), in_lines);
    (source.is_store ? written : loaded) = std::max(source.is_store ? written : loaded, fresh);
    if (fresh > 0) least_use = std::min(least_use, each * static_cast<double>(unrolled) / fresh);
  }
  if (bytes.empty()) return;
  if (record.unrolled && !stored.reduced_record)
    loop.access_efficiency_pct = percent(efficiency, bytes.size());
  double traffic = 0, used = 0;
  std::uint64_t all_swept = 0;
  for (const auto& [array, figures] : arrays) {
    const auto& [footprint, swept, loaded, written, use] = figures;
    all_swept += swept;
    if (footprint) loop.footprint_bytes = loop.footprint_bytes.value_or(0) + *footprint;
    traffic += loaded + written;
    used += (loaded + written) * use;
  }
  loop.cache_level = cache_level_for(*stored.processor, loop.footprint_bytes, busy_share);
  loop.swept_level = cache_level_for(*stored.processor, all_swept, busy_share);
  const auto& rates = threshold::streamed_bytes_per_cycle;
  if (loop.cache_level) {
    const double rate = rates[std::min<std::size_t>(*loop.cache_level, rates.size() - 1)];
    loop.memory_cycles = traffic / rate;
    loop.memory_cycles_in_order = used / rate;
  }
  loop.better_inner_loop = find_better_inner_loop(model, record, loop);
}

}  // namespace ov::analysis
