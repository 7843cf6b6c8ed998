// The flat profile: modules, functions, loops and lines.
#include <fmt/format.h>

#include <cmath>

#include "analysis/metrics/call_times.h"
#include "analysis/python/attribution.h"

namespace ov::analysis {
namespace {

// The arguments of describe_code.
struct CodeBasis {
  const ProfileAggregate& aggregate;
  const Options& options;
  const Job& job;
  const Run& run;
  const Launches& launches;
};

std::optional<double> sample_deviation(__uint128_t sum, __uint128_t squares, std::uint32_t count) {
  if (count < 2) return std::nullopt;
  const __uint128_t spread = squares * count > sum * sum ? squares * count - sum * sum : 0;
  return std::sqrt(static_cast<double>(spread) / count / (count - 1));
}

bool has_any(const Amounts& amounts) {
  return std::ranges::any_of(amounts, [](std::uint64_t amount) { return amount > 0; });
}

void derive_columns(CodeFigures& figures, const ObjectSums& sums, const CodeBasis& basis) {
  figures.coverage_pct = percent(figures.time, basis.job.total);
  figures.exclusive_coverage_pct = percent(figures.exclusive, basis.job.total);
  figures.max_thread_pct = percent(sums.max_inclusive, basis.run.wall);
  figures.max_inclusive = sums.max_inclusive;
  figures.max_exclusive = sums.max_exclusive;
  figures.inclusive_wrt_wall = figures.coverage_pct / 100 * static_cast<double>(basis.run.longest_thread);
  figures.exclusive_wrt_wall =
      figures.exclusive_coverage_pct / 100 * static_cast<double>(basis.run.longest_thread);
  figures.threads = sums.threads;
  figures.time_deviation = sample_deviation(figures.time, sums.squares(), sums.threads);
  figures.coverage_deviation_pct = sample_deviation(sums.shares, sums.share_squares, sums.threads);
  if (figures.coverage_deviation_pct) *figures.coverage_deviation_pct *= 100 * ObjectSums::share_unit;
  figures.scaling_time = static_cast<double>(sums.process_maxima) / basis.launches.most_teams;
  figures.discarded = figures.coverage_pct < basis.options.threshold_pct;
  for (std::size_t i = time_metrics; i < basis.job.metrics.size(); ++i) {
    const std::uint64_t amount = figures.amounts[i];
    if (amount > 0 && percent(amount, basis.job.metrics[i].total.value_or(0)) >= basis.options.threshold_pct)
      figures.discarded = false;
  }
}

// For the code table's functions, then its loops.
std::vector<CodeFigures> measure_objects(const CodeBasis& basis) {
  const ProfileAggregate& aggregate = basis.aggregate;
  std::vector<CodeFigures> objects(aggregate.code.functions.size() + aggregate.code.loops.size(),
                                   {.categories = CategoryTimes(basis.job.categories.size()),
                                    .amounts = Amounts(basis.job.metrics.size())});
  const auto for_each_object = [&](std::size_t path, const auto& visit) {
    for (auto object = aggregate.accounts[path].object; object != none;
         object = aggregate.parent_object(object))
      visit(objects[object]);
  };
  for (std::size_t path = 0; path < aggregate.sums.paths.size(); ++path)
    for_each_object(path,
                    [&](CodeFigures& figures) { figures.samples += aggregate.sums.paths[path].samples; });
  for_each_amount(aggregate.sums, basis.job, basis.options.clock,
                  [&](std::size_t path, std::size_t metric, std::uint64_t amount) {
                    const Micros time = metric < time_metrics ? amount : 0;
                    const Category category =
                        aggregate.attributions[path].category_of(static_cast<Metric>(metric));
                    objects[aggregate.accounts[path].object].exclusive += time;
                    for_each_object(path, [&](CodeFigures& figures) {
                      figures.amounts[metric] += amount;
                      figures.time += time;
                      figures.categories[index(category)] += time;
                    });
                  });
  for (std::size_t i = 0; i < objects.size(); ++i)
    derive_columns(objects[i], aggregate.sums.objects[i], basis);
  return objects;
}

void list_functions(const CodeBasis& basis, CodeList& list, std::vector<CodeFigures>& objects,
                    const CallTimes& times) {
  const CodeTable& code = basis.aggregate.code;
  FlatProfile& flat = list.profile;
  const auto with_callees = [&](std::uint32_t i) {
    const auto found = times.functions.entries.find(i);
    return std::max(objects[i].time, found == times.functions.entries.end() ? 0 : found->second.time);
  };
  std::vector<std::pair<Micros, std::uint32_t>> order;
  const std::vector<bool> calls_mpi = callers_of_counted_calls(basis.aggregate);
  for (std::uint32_t i = 0; i < code.functions.size(); ++i) {
    const bool is_code =
        calls_mpi[i] || (code.functions[i].module != none && times.functions.entries.contains(i));
    if (is_code || has_any(objects[i].amounts) || with_callees(i) > 0) order.emplace_back(with_callees(i), i);
  }
  sort_hottest_first(
      order, [&](const auto& entry) { return std::pair(objects[entry.second].time, entry.first); },
      [&](const auto& entry) {
        const CodeTable::Function& function = code.functions[entry.second];
        return std::tie(function.name, function.start, entry.second);
      });
  list.function_at.assign(code.functions.size(), none);
  for (const auto& [total, i] : order) {
    const CodeTable::Function& source = code.functions[i];
    list.function_at[i] = flat.functions.size();
    flat.functions.push_back({source.name, source.module, source.kind, source.file, source.line,
                              source.producer == none ? "" : code.producers.strings()[source.producer],
                              std::move(objects[i]), total, percent(total, basis.job.total)});
  }
  for (const auto& [call, entry] : times.calls.entries) {
    if (entry.time == 0 || list.function_at[call.second] == none) continue;
    Function& callee = flat.functions[list.function_at[call.first]];
    callee.callers.push_back(
        {list.function_at[call.second], entry.time, percent(entry.time, callee.with_callees)});
  }
  for (Function& function : flat.functions)
    sort_hottest_first(function.callers, &Caller::time, &Caller::function);
}

void list_modules(const CodeBasis& basis, CodeList& list) {
  const CodeTable& code = basis.aggregate.code;
  FlatProfile& flat = list.profile;
  std::map<std::uint32_t, Micros> times;
  for (const Function& function : flat.functions) {
    if (function.module != none) times[function.module] += function.figures.time;
  }
  std::vector<std::pair<std::uint32_t, Micros>> order(times.begin(), times.end());
  sort_hottest_first(
      order, [](const auto& entry) { return entry.second; },
      [&](const auto& entry) { return std::tie(code.modules[entry.first].file.path, entry.first); });
  std::vector<std::uint32_t> module_at(code.modules.size(), none);
  for (const auto& [i, time] : order) {
    const CodeTable::Module& source = code.modules[i];
    module_at[i] = flat.modules.size();
    flat.modules.push_back({source.name, source.file.path, source.file.build_id, source.state, time,
                            percent(time, basis.job.total)});
  }
  for (Function& function : flat.functions) {
    if (function.module != none) function.module = module_at[function.module];
  }
}

Loop describe_loop(const CodeTable& code, const FlatProfile& flat, const profile::Loop& source,
                   std::uint32_t function) {
  Loop loop{.function = function,
            .number = source.number,
            .file = source.file,
            .first_line = source.first_line,
            .last_line = source.last_line};
  const bool is_nested = source.parent != none;
  loop.kind = source.has_children ? (is_nested ? LoopKind::in_between : LoopKind::outermost)
                                  : (is_nested ? LoopKind::innermost : LoopKind::single);
  loop.name = fmt::format("Loop {} - ", source.number);
  if (source.file != none) {
    loop.name += fmt::format("{}:{}-{} - ", base_name(code.files.strings()[source.file]), source.first_line,
                             source.last_line);
  }
  loop.name += flat.modules[flat.functions[function].module].name;
  const double arithmetic = static_cast<double>(source.scalar_instructions) + source.vector_instructions;
  if (arithmetic > 0) loop.vector_pct = percent(source.vector_instructions, arithmetic);
  if (source.vector_instructions > 0) loop.vector_bits = source.vector_bits;
  return loop;
}

void share_inlined(const CodeBasis& basis, CodeList& list, const std::vector<std::uint32_t>& loop_at) {
  const ProfileAggregate& aggregate = basis.aggregate;
  std::map<std::pair<std::uint32_t, std::string_view>, Micros> shares;
  for (std::size_t i = 0; i < aggregate.sums.paths.size(); ++i) {
    const Micros time = aggregate.sums.time(i, basis.options.clock);
    if (time == 0 || aggregate.attributions[i].site == none) continue;
    const profile::Site& site = aggregate.code.sites[aggregate.attributions[i].site];
    if (site.loop == none || site.inlined == none) continue;
    // The call made in the loop's own lines, since the loop may itself be in an inlined function.
    const profile::Loop& loop = aggregate.code.loops[site.loop];
    std::uint32_t chosen = none;
    for (std::uint32_t at = site.inlined; at != none; at = aggregate.code.inlined_calls[at].parent) {
      const profile::InlinedCall& call = aggregate.code.inlined_calls[at];
      if (call.call_file == loop.file && call.call_line >= loop.first_line &&
          call.call_line <= loop.last_line)
        chosen = at;
    }
    if (chosen != none) shares[{loop_at[site.loop], aggregate.code.inlined_calls[chosen].name}] += time;
  }
  for (const auto& [key, time] : shares) {
    list.profile.loops[key.first].inlined.push_back(
        {std::string(key.second), time, percent(time, basis.job.total)});
  }
  for (Loop& loop : list.profile.loops)
    sort_hottest_first(loop.inlined, &InlinedShare::time, &InlinedShare::name);
}

void list_loops(const CodeBasis& basis, CodeList& list, std::span<CodeFigures> figures) {
  const CodeTable& code = basis.aggregate.code;
  FlatProfile& flat = list.profile;
  std::vector<std::uint32_t> order, depth(code.loops.size());
  for (std::uint32_t i = 0; i < code.loops.size(); ++i) {
    if (code.loops[i].parent != none) depth[i] = depth[code.loops[i].parent] + 1;
    if (has_any(figures[i].amounts)) order.push_back(i);
  }
  sort_hottest_first(
      order, [&](std::uint32_t i) { return figures[i].time; },
      [&](std::uint32_t i) {
        return std::tuple(depth[i], list.function_at[code.loops[i].function], code.loops[i].number);
      });
  std::vector<std::uint32_t> loop_at(code.loops.size(), none);
  for (const std::uint32_t i : order) {
    const profile::Loop& source = code.loops[i];
    Loop loop = describe_loop(code, flat, source, list.function_at[source.function]);
    loop.figures = std::move(figures[i]);
    if (source.parent != none) loop.parent = loop_at[source.parent];
    loop_at[i] = flat.loops.size();
    (loop.parent == none ? flat.functions[loop.function].loops : flat.loops[loop.parent].loops)
        .push_back(loop_at[i]);
    flat.loops.push_back(std::move(loop));
  }
  share_inlined(basis, list, loop_at);
}

void list_lines(const CodeBasis& basis, CodeList& list, const CallTimes& times) {
  const ProfileAggregate& aggregate = basis.aggregate;
  FlatProfile& flat = list.profile;
  std::map<LineKey, Line> lines;
  for (const auto& [key, entry] : times.lines.entries) lines[key].with_callees = entry.time;
  for_each_amount(aggregate.sums, basis.job, basis.options.clock,
                  [&](std::size_t path, std::size_t metric, std::uint64_t amount) {
                    if (aggregate.attributions[path].site == none) return;
                    const profile::Site& site = aggregate.code.sites[aggregate.attributions[path].site];
                    Line& line = lines[{site.function, site.file, site.line}];
                    line.amounts.resize(basis.job.metrics.size());
                    line.amounts[metric] += amount;
                    if (metric < time_metrics) line.time += amount;
                    // A path's samples are added once, with its first kind of CPU time.
                    const bool has_user = aggregate.sums.amount(path, Metric::user) > 0;
                    if (metric == index(has_user ? Metric::user : Metric::kernel))
                      line.samples += aggregate.sums.paths[path].samples;
                  });
  for (auto& [key, line] : lines) {
    const auto [function, file, number] = key;
    if (file == none || number == 0 || (line.with_callees == 0 && line.amounts.empty())) continue;
    line.amounts.resize(basis.job.metrics.size());
    flat.lines.push_back({list.function_at[function], file, number, line.time, line.with_callees,
                          line.samples, percent(line.time, basis.job.total),
                          percent(line.with_callees, basis.job.total), std::move(line.amounts)});
  }
  sort_hottest_first(
      flat.lines, [](const Line& line) { return std::pair(line.time, line.with_callees); },
      [&](const Line& line) {
        return std::tie(line.function, aggregate.code.files.strings()[line.file], line.line);
      });
  for (std::uint32_t i = 0; i < flat.lines.size(); ++i)
    flat.functions[flat.lines[i].function].lines.push_back(i);
}

void count_discarded(const CodeBasis& basis, FlatProfile& flat) {
  Micros in_functions = 0;
  Micros in_loops = 0;
  for (const Function& function : flat.functions) {
    if (!function.figures.discarded || function.figures.time == 0) continue;
    ++flat.discarded_functions.count;
    in_functions += function.figures.time;
  }
  for (const Loop& loop : flat.loops) {
    if (!loop.figures.discarded || loop.figures.time == 0) continue;
    ++flat.discarded_loops.count;
    in_loops += loop.figures.exclusive;
  }
  flat.discarded_functions.coverage_pct = percent(in_functions, basis.job.total);
  flat.discarded_loops.coverage_pct = percent(in_loops, basis.job.total);
}

}  // namespace

CodeList describe_code(const ProfileAggregate& aggregate, const Options& options, const Job& job,
                       const Run& run, const Launches& launches) {
  const CodeBasis basis{aggregate, options, job, run, launches};
  std::vector<CodeFigures> objects = measure_objects(basis);
  const CallTimes times = time_calls(aggregate, job, options.clock);
  CodeList list;
  list_functions(basis, list, objects, times);
  add_bytecode_times(aggregate, list.function_at, list.profile.functions);
  list_modules(basis, list);
  list_loops(basis, list, std::span(objects).subspan(aggregate.code.functions.size()));
  list_lines(basis, list, times);
  count_discarded(basis, list.profile);
  return list;
}

}  // namespace ov::analysis
