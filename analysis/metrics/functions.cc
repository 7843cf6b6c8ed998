// The flat profile: modules, functions, loops and lines.
#include <fmt/format.h>

#include <cmath>

#include "analysis/draft.h"

namespace ov::analysis {
namespace {

std::optional<double> sample_deviation(__uint128_t sum, __uint128_t squares, std::uint32_t count) {
  if (count < 2) return std::nullopt;
  const __uint128_t spread = squares * count > sum * sum ? squares * count - sum * sum : 0;
  return std::sqrt(static_cast<double>(spread) / count / (count - 1));
}

// Calls `visit(path, metric, amount)` for each amount that the report shows. `metric` indexes Model::metrics.
void for_each_amount(const Draft& draft, const auto& visit) {
  for (std::size_t i = 0; i < draft.metric_at.size(); ++i) {
    if (i == index(Metric::blocked) && draft.options.clock == Clock::cpu) continue;
    const std::vector<std::uint64_t>& by_path = draft.aggregate.sums.metrics[i].by_path;
    for (std::size_t path = 0; path < by_path.size(); ++path) {
      if (by_path[path] > 0) visit(path, draft.metric_at[i], by_path[path]);
    }
  }
}

bool has_any(const Amounts& amounts) {
  return std::ranges::any_of(amounts, [](std::uint64_t amount) { return amount > 0; });
}

// What each path holds with its descendants: time, and whether anything at all was measured there.
struct Subtrees {
  std::vector<Micros> time;
  std::vector<bool> measured;
};

Subtrees sum_subtrees(const Draft& draft) {
  const auto& paths = draft.aggregate.sums.paths;
  Subtrees subtrees{std::vector<Micros>(paths.size()), std::vector<bool>(paths.size())};
  for_each_amount(draft,
                  [&](std::size_t path, std::size_t, std::uint64_t) { subtrees.measured[path] = true; });
  for (std::size_t i = paths.size(); i-- > 0;) {
    subtrees.time[i] += draft.aggregate.sums.time(i, draft.options.clock);
    const bool measured = subtrees.measured[i] || draft.aggregate.sums.amount(i, Metric::blocked) > 0;
    subtrees.measured[i] = measured;
    if (paths[i].key.parent == PathSums::root) continue;
    subtrees.time[paths[i].key.parent] += subtrees.time[i];
    if (measured) subtrees.measured[paths[i].key.parent] = true;
  }
  return subtrees;
}

void derive_columns(Metrics& metrics, const ObjectSums& sums, const Draft& draft) {
  const Model& model = draft.model;
  metrics.coverage_pct = percent(metrics.time, model.total);
  metrics.exclusive_coverage_pct = percent(metrics.exclusive, model.total);
  metrics.max_thread_pct = percent(sums.max_inclusive, model.run.wall);
  metrics.max_inclusive = sums.max_inclusive;
  metrics.max_exclusive = sums.max_exclusive;
  metrics.inclusive_wrt_wall = metrics.coverage_pct / 100 * static_cast<double>(model.run.longest_thread);
  metrics.exclusive_wrt_wall =
      metrics.exclusive_coverage_pct / 100 * static_cast<double>(model.run.longest_thread);
  metrics.threads = sums.threads;
  metrics.time_deviation = sample_deviation(metrics.time, sums.squares(), sums.threads);
  metrics.coverage_deviation_pct = sample_deviation(sums.shares, sums.share_squares, sums.threads);
  if (metrics.coverage_deviation_pct) *metrics.coverage_deviation_pct *= 100 * ObjectSums::share_unit;
  metrics.scaling_time = static_cast<double>(sums.process_maxima) / draft.concurrent_teams;
  metrics.discarded = metrics.coverage_pct < model.threshold_pct;
  for (std::size_t i = time_metrics; i < model.metrics.size(); ++i) {
    const std::uint64_t amount = metrics.amounts[i];
    if (amount > 0 && percent(amount, model.metrics[i].total.value_or(0)) >= model.threshold_pct)
      metrics.discarded = false;
  }
}

// For the code table's functions, then its loops.
std::vector<Metrics> measure_objects(const Draft& draft) {
  const ProfileAggregate& aggregate = draft.aggregate;
  std::vector<Metrics> objects(aggregate.sums.objects.size(),
                               {.categories = CategoryTimes(draft.model.categories.size()),
                                .amounts = Amounts(draft.model.metrics.size())});
  const auto for_each_object = [&](std::size_t path, const auto& visit) {
    for (auto object = aggregate.accounts[path].object; object != none;
         object = aggregate.parent_object(object))
      visit(objects[object]);
  };
  for (std::size_t path = 0; path < aggregate.sums.paths.size(); ++path)
    for_each_object(path, [&](Metrics& metrics) { metrics.samples += aggregate.sums.paths[path].samples; });
  for_each_amount(draft, [&](std::size_t path, std::size_t metric, std::uint64_t amount) {
    const Micros time = metric < time_metrics ? amount : 0;
    const Category category = aggregate.attributions[path].category_of(static_cast<Metric>(metric));
    objects[aggregate.accounts[path].object].exclusive += time;
    for_each_object(path, [&](Metrics& metrics) {
      metrics.amounts[metric] += amount;
      metrics.time += time;
      metrics.categories[index(category)] += time;
    });
  });
  for (std::size_t i = 0; i < objects.size(); ++i)
    derive_columns(objects[i], aggregate.sums.objects[i], draft);
  return objects;
}

// Adds a subtree's time to a key unless a caller already has: recursion counts once.
template <class Key>
class WithCallees {
 public:
  void enter(const Key& key, Micros time) {
    Entry& entry = entries[key];
    if (entry.depth++ == 0) entry.time += time;
    open_.push_back(&entry);
  }
  void end_frame() { open_.push_back(nullptr); }
  void leave_frame() {
    for (open_.pop_back(); !open_.empty() && open_.back(); open_.pop_back()) --open_.back()->depth;
  }

  struct Entry {
    Micros time = 0;
    std::uint32_t depth = 0;
  };
  std::map<Key, Entry> entries;

 private:
  std::vector<Entry*> open_;
};

using LineKey = std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>;  // Function, file and line.

struct CallTimes {
  WithCallees<std::uint32_t> functions;
  WithCallees<std::pair<std::uint32_t, std::uint32_t>> calls;  // Callee and caller.
  WithCallees<LineKey> lines;
};

// The function that the tree shows as a path's caller.
std::vector<std::uint32_t> shown_callers(const ProfileAggregate& aggregate) {
  const auto& paths = aggregate.sums.paths;
  std::vector<std::uint32_t> callers(paths.size(), none), offered(paths.size(), none);
  for (std::size_t i = 1; i < paths.size(); ++i) {
    const PathAttribution& attribution = aggregate.attributions[i];
    callers[i] =
        offered[attribution.shown == Shown::region ? attribution.before_openmp : paths[i].key.parent];
    const bool dropped = attribution.starting && attribution.in_runtime;
    offered[i] = attribution.shown == Shown::idle      ? none
                 : dropped || attribution.site == none ? callers[i]
                                                       : attribution.function;
  }
  return callers;
}

CallTimes time_calls(const Draft& draft, const Subtrees& subtrees) {
  const ProfileAggregate& aggregate = draft.aggregate;
  const auto& paths = aggregate.sums.paths;
  std::vector<std::vector<std::uint32_t>> children(paths.size());
  for (std::uint32_t i = 1; i < paths.size(); ++i) {
    if (subtrees.measured[i]) children[paths[i].key.parent].push_back(i);
  }
  const std::vector<std::uint32_t> callers = shown_callers(aggregate);
  CallTimes times;
  const auto enter = [&](std::uint32_t i) {
    const PathAttribution& attribution = aggregate.attributions[i];
    // The runtime's frames above a team member's body are no callers of it, so they only have their own time.
    const bool own_only = i == PathSums::root || (attribution.starting && attribution.in_runtime);
    const Micros time = own_only ? aggregate.sums.time(i, draft.options.clock) : subtrees.time[i];
    const bool is_call =
        paths[i].key.step != Step::truncated || aggregate.sums.time(i, draft.options.clock) > 0;
    if (is_call && (!own_only || aggregate.sums.time(i, Clock::wall) > 0)) {
      times.functions.enter(attribution.function, time);
      if (callers[i] != none && callers[i] != attribution.function)
        times.calls.enter({attribution.function, callers[i]}, time);
      if (attribution.site != none) {
        const profile::Site& site = aggregate.code.sites[attribution.site];
        times.lines.enter({site.function, site.file, site.line}, time);
        for (std::uint32_t at = site.inlined; at != none; at = aggregate.code.inlined_calls[at].parent) {
          times.lines.enter({site.function, aggregate.code.inlined_calls[at].call_file,
                             aggregate.code.inlined_calls[at].call_line},
                            time);
        }
      }
    }
    const auto close = [&](auto& aggregator) {
      aggregator.end_frame();
      if (own_only) aggregator.leave_frame(), aggregator.end_frame();
    };
    close(times.functions), close(times.calls), close(times.lines);
  };
  walk_tree(children, enter, [&](std::uint32_t) {
    times.functions.leave_frame(), times.calls.leave_frame(), times.lines.leave_frame();
  });
  return times;
}

void list_functions(Draft& draft, std::vector<Metrics>& objects, const CallTimes& times) {
  const CodeTable& code = draft.aggregate.code;
  Model& model = draft.model;
  const auto with_callees = [&](std::uint32_t i) {
    const auto found = times.functions.entries.find(i);
    return std::max(objects[i].time, found == times.functions.entries.end() ? 0 : found->second.time);
  };
  std::vector<std::pair<Micros, std::uint32_t>> order;
  for (std::uint32_t i = 0; i < code.functions.size(); ++i) {
    const bool is_code = code.functions[i].module != none && times.functions.entries.contains(i);
    if (is_code || has_any(objects[i].amounts) || with_callees(i) > 0) order.emplace_back(with_callees(i), i);
  }
  sort_hottest_first(
      order, [&](const auto& entry) { return std::pair(objects[entry.second].time, entry.first); },
      [&](const auto& entry) {
        const CodeTable::Function& function = code.functions[entry.second];
        return std::tie(function.name, function.start, entry.second);
      });
  draft.function_at.assign(code.functions.size(), none);
  for (const auto& [total, i] : order) {
    const CodeTable::Function& source = code.functions[i];
    draft.function_at[i] = model.functions.size();
    model.functions.push_back({source.name, source.module, source.kind, source.file, source.line,
                               source.producer == none ? "" : code.producers.strings()[source.producer],
                               std::move(objects[i]), total, percent(total, model.total)});
  }
  for (const auto& [call, entry] : times.calls.entries) {
    if (entry.time == 0 || draft.function_at[call.second] == none) continue;
    Function& callee = model.functions[draft.function_at[call.first]];
    callee.callers.push_back(
        {draft.function_at[call.second], entry.time, percent(entry.time, callee.with_callees)});
  }
  for (Function& function : model.functions)
    sort_hottest_first(function.callers, &Caller::time, &Caller::function);
}

void list_modules(Draft& draft) {
  const CodeTable& code = draft.aggregate.code;
  Model& model = draft.model;
  std::map<std::uint32_t, Micros> times;
  for (const Function& function : model.functions) {
    if (function.module != none) times[function.module] += function.metrics.time;
  }
  std::vector<std::pair<std::uint32_t, Micros>> order(times.begin(), times.end());
  sort_hottest_first(
      order, [](const auto& entry) { return entry.second; },
      [&](const auto& entry) { return std::tie(code.modules[entry.first].file.path, entry.first); });
  std::vector<std::uint32_t> module_at(code.modules.size(), none);
  for (const auto& [i, time] : order) {
    const CodeTable::Module& source = code.modules[i];
    module_at[i] = model.modules.size();
    model.modules.push_back({source.name, source.file.path, source.file.build_id, source.state, time,
                             percent(time, model.total)});
  }
  for (Function& function : model.functions) {
    if (function.module != none) function.module = module_at[function.module];
  }
}

Loop describe_loop(const Model& model, const profile::Loop& source, std::uint32_t function) {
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
    loop.name +=
        fmt::format("{}:{}-{} - ", file_name(model.files[source.file]), source.first_line, source.last_line);
  }
  loop.name += model.modules[model.functions[function].module].name;
  const double arithmetic = static_cast<double>(source.scalar_instructions) + source.vector_instructions;
  if (arithmetic > 0) loop.vector_pct = percent(source.vector_instructions, arithmetic);
  if (source.vector_instructions > 0) loop.vector_bits = source.vector_bits;
  return loop;
}

void share_inlined(Draft& draft, const std::vector<std::uint32_t>& loop_at) {
  const ProfileAggregate& aggregate = draft.aggregate;
  std::map<std::pair<std::uint32_t, std::string_view>, Micros> shares;
  for (std::size_t i = 0; i < aggregate.sums.paths.size(); ++i) {
    const Micros time = aggregate.sums.time(i, draft.options.clock);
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
    draft.model.loops[key.first].inlined.push_back(
        {std::string(key.second), time, percent(time, draft.model.total)});
  }
  for (Loop& loop : draft.model.loops)
    sort_hottest_first(loop.inlined, &InlinedShare::time, &InlinedShare::name);
}

void list_loops(Draft& draft, std::span<Metrics> metrics) {
  const CodeTable& code = draft.aggregate.code;
  Model& model = draft.model;
  std::vector<std::uint32_t> order, depth(code.loops.size());
  for (std::uint32_t i = 0; i < code.loops.size(); ++i) {
    if (code.loops[i].parent != none) depth[i] = depth[code.loops[i].parent] + 1;

    if (has_any(metrics[i].amounts)) order.push_back(i);
  }
  sort_hottest_first(
      order, [&](std::uint32_t i) { return metrics[i].time; },
      [&](std::uint32_t i) {
        return std::tuple(depth[i], draft.function_at[code.loops[i].function], code.loops[i].number);
      });
  std::vector<std::uint32_t> loop_at(code.loops.size(), none);
  for (const std::uint32_t i : order) {
    const profile::Loop& source = code.loops[i];
    Loop loop = describe_loop(model, source, draft.function_at[source.function]);
    loop.metrics = std::move(metrics[i]);
    if (source.parent != none) loop.parent = loop_at[source.parent];
    loop_at[i] = model.loops.size();
    (loop.parent == none ? model.functions[loop.function].loops : model.loops[loop.parent].loops)
        .push_back(loop_at[i]);
    model.loops.push_back(std::move(loop));
  }
  share_inlined(draft, loop_at);
}

void list_lines(Draft& draft, const CallTimes& times) {
  const ProfileAggregate& aggregate = draft.aggregate;
  Model& model = draft.model;
  std::map<LineKey, Line> lines;
  for (const auto& [key, entry] : times.lines.entries) lines[key].with_callees = entry.time;
  for_each_amount(draft, [&](std::size_t path, std::size_t metric, std::uint64_t amount) {
    if (aggregate.attributions[path].site == none) return;
    const profile::Site& site = aggregate.code.sites[aggregate.attributions[path].site];
    Line& line = lines[{site.function, site.file, site.line}];
    line.amounts.resize(model.metrics.size());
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
    line.amounts.resize(model.metrics.size());
    model.lines.push_back({draft.function_at[function], file, number, line.time, line.with_callees,
                           line.samples, percent(line.time, model.total),
                           percent(line.with_callees, model.total), std::move(line.amounts)});
  }
  sort_hottest_first(
      model.lines, [](const Line& line) { return std::pair(line.time, line.with_callees); },
      [&](const Line& line) { return std::tie(line.function, model.files[line.file], line.line); });
  for (std::uint32_t i = 0; i < model.lines.size(); ++i)
    model.functions[model.lines[i].function].lines.push_back(i);
}

void count_discarded(Model& model) {
  Micros in_functions = 0;
  Micros in_loops = 0;
  for (const Function& function : model.functions) {
    if (!function.metrics.discarded || function.metrics.time == 0) continue;
    ++model.discarded_functions.count;
    in_functions += function.metrics.time;
  }
  for (const Loop& loop : model.loops) {
    if (!loop.metrics.discarded || loop.metrics.time == 0) continue;
    ++model.discarded_loops.count;
    in_loops += loop.metrics.exclusive;
  }
  model.discarded_functions.coverage_pct = percent(in_functions, model.total);
  model.discarded_loops.coverage_pct = percent(in_loops, model.total);
}

}  // namespace

void build_functions(Draft& draft) {
  std::vector<Metrics> objects = measure_objects(draft);
  const CallTimes times = time_calls(draft, sum_subtrees(draft));
  list_functions(draft, objects, times);
  list_modules(draft);
  list_loops(draft, std::span(objects).subspan(draft.aggregate.code.functions.size()));
  list_lines(draft, times);
  count_discarded(draft.model);
}

}  // namespace ov::analysis
