// The step that makes Model::hot_loops.
#include <fmt/format.h>

#include <cmath>
#include <set>

#include "analysis/loops/bounds.h"
#include "analysis/loops/code_facts.h"
#include "analysis/loops/global_figures.h"
#include "analysis/loops/loop_rates.h"
#include "analysis/loops/processor_models.h"
#include "analysis/loops/roofs.h"
#include "analysis/loops/thresholds.h"

namespace ov::analysis {
namespace {

struct InstructionTime {
  Micros self = 0;
  Micros in_callees = 0;
};

struct LoopTimes {
  std::map<std::uint64_t, InstructionTime> instructions;  // By address.
  std::map<std::uint32_t, Micros> callees;                // By index into Model::functions.
  Micros in_math_library = 0;
};

// By index into Model::loops.
std::map<std::uint32_t, LoopTimes> time_instructions(const Model& model, const Inputs& in) {
  const Sums& sums = in.aggregate.sums;
  const std::vector<std::uint32_t> numbers = model_loop_numbers(model, in);
  const auto loop_of = [&](std::size_t path) {
    const PathKey& key = sums.paths[path].key;
    return key.step != Step::site || in.aggregate.code.sites[key.site].loop == none
               ? none
               : numbers[in.aggregate.code.sites[key.site].loop];
  };
  // The nearest frame of each path that is in a loop, and the callee of that frame.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> owners(sums.paths.size(), {none, none});
  std::map<std::uint32_t, LoopTimes> times;
  for (std::uint32_t path = 1; path < sums.paths.size(); ++path) {
    auto& [owner, callee] = owners[path] = owners[sums.paths[path].key.parent];
    const PathAttribution& attribution = in.aggregate.attributions[path];
    if (loop_of(path) != none) owners[path] = {path, none};
    // Waiting for other threads or ranks is no work of the loop that it happens in.
    if (attribution.category == Category::mpi || attribution.category == Category::omp)
      owner = owner == path ? path : none;
    if (owner != path && callee == none) callee = in.function_at[attribution.function];
    const Micros time = sums.time(path, model.clock);
    if (owner == none || time == 0) continue;
    LoopTimes& loop = times[loop_of(owner)];
    InstructionTime& instruction =
        loop.instructions[in.aggregate.code.sites[sums.paths[owner].key.site].address];
    (owner == path ? instruction.self : instruction.in_callees) += time;
    if (owner != path && callee != none) loop.callees[callee] += time;
    if (owner != path && attribution.category == Category::math) loop.in_math_library += time;
  }
  return times;
}

HotLoop with_times(const Model& model, std::uint32_t number, const LoopTimes& times) {
  const CodeFigures& figures = model.loops[number].figures;
  HotLoop loop{.loop = number, .time = figures.exclusive, .in_math_library = times.in_math_library};
  for (const auto& [address, time] : times.instructions) loop.in_callees += time.in_callees;
  loop.coverage_pct = figures.exclusive_coverage_pct;
  loop.with_callees_pct = percent(loop.time + loop.in_callees, model.total);
  loop.wall_time = figures.scaling_time * percent(loop.time, figures.time) / 100;
  const auto hottest =
      std::ranges::max_element(times.callees, {}, [](const auto& each) { return each.second; });
  if (hottest != times.callees.end()) loop.hottest_callee = model.functions[hottest->first].name;
  return loop;
}

std::vector<PathInstruction> hot_path(const StoredLoop& stored, const HotLoop& loop,
                                      std::span<const InstructionCost> costs) {
  std::vector<PathInstruction> path;
  for (std::size_t i = 0; i < costs.size(); ++i) {
    const profile::LoopInstruction& instruction = stored.record->instructions[i];
    const symbols::Operation& operation = stored.operations[i];
    if (!is_on_hot_path(instruction)) continue;
    PathInstruction& each = path.emplace_back(PathInstruction{&operation, &costs[i], instruction.cell});
    if (operation.element_bytes != 0) each.element_bytes = operation.element_bytes;
    if (instruction.access == none) continue;
    const ArrayAccess& access = loop.accesses[instruction.access];
    each.walks_array = access.stride_bytes != 0;
    each.is_contiguous = access.stride_bytes && std::abs(*access.stride_bytes) <= access.element_bytes;
  }
  return path;
}

// Returns the addresses of the instructions on a chain that sets the bound.
std::set<std::uint64_t> add_bound(const StoredLoop& stored, std::span<const InstructionCost> costs,
                                  BoundInputs inputs, bool is_innermost, HotLoop& loop) {
  const std::vector<PathInstruction> path = hot_path(stored, loop, costs);
  const auto is_unknown = [](const PathInstruction& each) { return !each.cost->is_known; };
  if (path.empty() || 20 * std::ranges::count_if(path, is_unknown) > std::ssize(path)) return {};
  const double machine_trips = loop.trip_count.value_or(1e9) / stored.record->unrolled.value_or(1);
  DependencyChain chain = longest_chain(path, std::vector<double>(path.size(), 1));
  const std::optional<double> chain_cycles = chain_cycles_in_practice(
      chain.cycles, loop.own_cycles, machine_trips * static_cast<double>(path.size()), is_innermost);
  inputs.runs_overlap = !chain_cycles;
  chain.cycles = chain_cycles.value_or(chain.cycles);
  loop.bound = bound_of(path, chain, inputs);
  const bool sums = chain.kind == ChainKind::reduction || chain.kind == ChainKind::through_memory;
  if (sums && loop.obstacle == Obstacle::unknown) loop.obstacle = Obstacle::reduction;
  if (loop.bound->cycles <= 0) loop.bound.reset();
  std::set<std::uint64_t> addresses;
  for (const std::size_t member : chain.members) {
    if (loop.bound && loop.bound->cause == LoopLimit::dependency_chain)
      addresses.insert(path[member].operation->address);
  }
  return addresses;
}

void add_assembly(const Model& model, const StoredLoop& stored, const LoopTimes& times,
                  std::span<const InstructionCost> costs, const std::set<std::uint64_t>& chain,
                  StringPool& files, HotLoop& loop) {
  const symbols::InstructionSet& instructions = *symbols::instruction_set(stored.module->machine);
  for (std::size_t i = 0; i < stored.bytes.size(); ++i) {
    const profile::LoopInstruction& source = stored.record->instructions[i];
    const symbols::Bytes bytes(reinterpret_cast<const std::uint8_t*>(stored.bytes[i].data()),
                               stored.bytes[i].size());
    AssemblyLine line{source.address,
                      instructions.text(bytes, source.address),
                      source.file == none ? none : files.number(stored.module->files[source.file]),
                      source.line,
                      source.frequency,
                      chain.contains(source.address)};
    if (line.text.empty() && !costs.empty()) line.text = costs[i].text;
    if (line.text.empty()) line.text = fmt::format(".inst {:#010x}", symbols::load<std::uint32_t>(bytes));
    if (source.callee != none) line.text += " <" + stored.record->callees[source.callee] + '>';
    // A call's address is that of its last byte.
    const auto end = times.instructions.lower_bound(source.address + source.length);
    for (auto time = times.instructions.lower_bound(source.address);
         time != end && time != times.instructions.end(); ++time) {
      line.coverage_pct += percent(time->second.self, model.total);
      line.with_callees_pct += percent(time->second.self + time->second.in_callees, model.total);
    }
    loop.assembly.push_back(std::move(line));
  }
  std::ranges::sort(loop.assembly, {}, &AssemblyLine::address);
}

// The references come first, and then the loops' instructions in order.
std::optional<InstructionCosts> find_costs(const std::map<std::uint32_t, StoredLoop>& stored,
                                           HotLoops& result) {
  if (stored.empty()) return std::nullopt;
  const profile::Processor& processor = *stored.begin()->second.processor;
  const auto identity = [](const profile::Processor& each) {
    return std::tuple(is_arm(each), llvm_processor_name(each), each.vector_bits);
  };
  if (std::ranges::any_of(stored, [&](const auto& each) {
        return identity(*each.second.processor) != identity(processor);
      })) {
    result.why_no_bounds = "The hosts have different processors: choose one with --host.";
    return std::nullopt;
  }
  result.processor = processor;
  result.processor_model = llvm_processor_name(processor);
  const auto references = reference_instructions(processor);
  std::vector<InstructionBytes> request;
  for (const std::string& bytes : references) request.push_back({0, bytes});
  for (const auto& [number, loop] : stored) {
    for (std::size_t i = 0; i < loop.bytes.size(); ++i)
      request.push_back({loop.operations[i].address, loop.bytes[i]});
  }
  // Without a model, the analyser still prints AArch64's instructions.
  std::optional<InstructionCosts> costs =
      ask_analyser(is_arm(processor) ? "aarch64" : "x86_64",
                   result.processor_model.empty() ? "generic" : result.processor_model, request);
  if (!costs) {
    result.why_no_bounds = why_no_analyser();
  } else if (result.processor_model.empty()) {
    result.why_no_bounds = "There is no model of this processor.";
  } else {
    correct_costs(processor, request, *costs);
  }
  return costs;
}

}  // namespace

HotLoops describe_hot_loops(const Model& model, const Inputs& in) {
  HotLoops result;
  const std::map<std::uint32_t, StoredLoop> stored = find_stored_loops(model, in);
  std::map<std::uint32_t, LoopTimes> times = time_instructions(model, in);
  const std::optional<InstructionCosts> costs = find_costs(stored, result);
  std::span<const InstructionCost> references, rest;
  if (costs) {
    references = std::span(costs->costs).first(static_cast<std::size_t>(Reference::count));
    rest = std::span(costs->costs).subspan(references.size());
  }
  std::uint32_t workers = 1, cpus = 1;
  for (const HostLoad& host : model.workers.hosts) workers = std::max(workers, host.workers);
  for (const Host& host : model.hosts) cpus = std::max<std::uint32_t>(cpus, host.cpus.size());

  StringPool files;
  for (std::uint32_t number = 0; number < model.loops.size(); ++number) {
    const auto code = stored.find(number);
    if (code == stored.end() &&
        model.loops[number].figures.exclusive_coverage_pct < 100 * threshold::listed_loop)
      continue;
    HotLoop& loop = result.loops.emplace_back(with_times(model, number, times[number]));
    if (code == stored.end()) continue;
    const StoredLoop& source = code->second;
    const std::span own_costs = rest.first(costs ? source.bytes.size() : 0);
    rest = rest.subspan(own_costs.size());
    loop.trip_count = source.trip_count;
    loop.has_fixed_trip_count = source.has_fixed_trip_count;
    describe_work(source, loop);
    describe_accesses(model, source, workers, cpus, loop);
    add_rates(model, source, loop);
    std::set<std::uint64_t> chain;
    if (costs && result.why_no_bounds.empty()) {
      chain = add_bound(source, own_costs, {*costs, references, source.processor->vector_bits},
                        model.loops[number].loops.empty(), loop);
    }
    add_assembly(model, source, times[number], own_costs, chain, files, loop);
    if (!is_mostly_in_kernel(model.loops[number].figures)) loop.limit = limit_of(loop);
  }
  sort_hottest_first(result.loops, &HotLoop::time, &HotLoop::loop);
  result.files = files.strings();
  if (in.options.measure_roofs) {
    result.roofs = measure_roofs(model, result.processor);
  } else if (costs && result.why_no_bounds.empty()) {
    result.roofs = modelled_roofs(*result.processor, *costs, references);
  }
  result.global = global_figures(model, result.loops);
  return result;
}

}  // namespace ov::analysis
