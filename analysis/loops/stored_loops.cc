#include "analysis/loops/stored_loops.h"

#include <set>

#include "analysis/excerpt/loops.h"
#include "analysis/loops/thresholds.h"

namespace ov::analysis {
namespace {

using Runs = std::vector<const profile::LoopRun*>;

// The mean of `value` by time, if it is known for most of the time.
std::optional<double> mean_by_time(const Runs& runs, const auto& value) {
  double all = 0, known = 0, sum = 0;
  for (const profile::LoopRun* run : runs) {
    const auto time = static_cast<double>(run->time);
    all += time;
    if (const std::optional<double> each = value(*run)) known += time, sum += time * *each;
  }
  return known > 0 && known >= threshold::loop_figure_known * all ? std::optional(sum / known) : std::nullopt;
}

void combine_runs(const Runs& runs, StoredLoop& loop) {
  loop.iterations_per_s =
      mean_by_time(runs, [](const profile::LoopRun& run) { return run.iterations_per_s; });
  // Time goes with iterations, so this gives the mean over the times that the loop was entered.
  const std::optional<double> inverse = mean_by_time(runs, [](const profile::LoopRun& run) {
    return run.trip_count ? std::optional(1 / *run.trip_count) : std::nullopt;
  });
  if (!inverse) return;
  loop.has_fixed_trip_count = std::ranges::all_of(runs, [&](const profile::LoopRun* run) {
    return run->has_fixed_trip_count && run->trip_count == runs.front()->trip_count;
  });
  loop.trip_count = loop.has_fixed_trip_count ? runs.front()->trip_count : 1 / *inverse;
}

void decode_loop(StoredLoop& loop) {
  const symbols::InstructionSet& instructions = *symbols::instruction_set(loop.module->machine);
  std::string_view rest = loop.record->code;
  for (const profile::LoopInstruction& each : loop.record->instructions) {
    const std::string_view bytes = loop.bytes.emplace_back(rest.substr(0, each.length));
    rest.remove_prefix(each.length);
    loop.operations.push_back(
        instructions.decode({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()}, each.address,
                            std::min(loop.processor->vector_bits, 2048U) / 8));
  }
}

}  // namespace

std::vector<std::uint32_t> model_loop_numbers(const Model& model, const Inputs& in) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> by_number;
  for (std::uint32_t i = 0; i < model.loops.size(); ++i)
    by_number[{model.loops[i].function, model.loops[i].number}] = i;
  std::vector<std::uint32_t> numbers;
  for (const profile::Loop& loop : in.aggregate.code.loops) {
    const auto found = by_number.find({in.function_at[loop.function], loop.number});
    numbers.push_back(found == by_number.end() ? none : found->second);
  }
  return numbers;
}

std::map<std::uint32_t, StoredLoop> find_stored_loops(const Model& model, const Inputs& in) {
  const CodeTable& code = in.aggregate.code;
  const std::vector<std::uint32_t> numbers = model_loop_numbers(model, in);
  std::map<std::tuple<std::uint32_t, std::uint64_t, std::uint32_t>, std::uint32_t> by_location;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const CodeTable::Function& function = code.functions[code.loops[i].function];
    if (numbers[i] != none) by_location[{function.module, function.start, code.loops[i].number}] = numbers[i];
  }
  std::map<std::string_view, const Host*> hosts;
  for (const Host& host : model.hosts) hosts[host.name] = &host;
  const bool wants_whole_hosts = model.level <= Level::host && !in.options.scope.world;

  std::map<std::uint32_t, StoredLoop> loops;
  std::map<std::uint32_t, Runs> runs;
  std::map<std::uint32_t, std::vector<double>> per_call;  // For each host. 0 where that is unknown.
  for (const HostRecords& records : in.experiment.hosts) {
    for (const profile::Collection& collection : records.collections) {
      const auto host = hosts.find(collection.host);
      if (!collection.loops || host == hosts.end()) continue;
      std::set<std::pair<std::uint32_t, std::uint32_t>> wanted{{0, 0}};
      if (!wants_whole_hosts) {
        wanted.clear();
        for (const Thread& thread : host->second->threads.of(model.threads))
          wanted.insert({model.processes[thread.process].pid, thread.tid});
      }
      for (const profile::ModuleLoops& module : collection.loops->modules) {
        const std::uint32_t module_number = code.find_module(module.module);
        for (const profile::HotLoop& record : module.loops) {
          const auto number = by_location.find({module_number, record.function, record.number});
          if (number == by_location.end() || symbols::instruction_set(module.machine) == nullptr) continue;
          StoredLoop& loop = loops[number->second];
          if (loop.record == nullptr || record.runs[0].time > loop.record->runs[0].time)
            loop = {&module, &record, &collection.loops->processor};
          per_call[number->second].push_back(record.iterations_per_call.value_or(0));
          for (const profile::LoopRun& run : record.runs) {
            if (wanted.contains({run.pid, run.tid})) runs[number->second].push_back(&run);
          }
        }
      }
    }
  }
  for (auto& [number, loop] : loops) {
    combine_runs(runs[number], loop);
    const auto [least, most] = std::ranges::minmax(per_call[number]);
    if (least > 0 && most <= threshold::hosts_agree * least) loop.iterations_per_call = (least + most) / 2;
    decode_loop(loop);
  }
  forget_whole_run_figures(loops, model, in);
  return loops;
}

}  // namespace ov::analysis
