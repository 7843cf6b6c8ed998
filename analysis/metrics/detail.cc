// The figures by rank, by thread and over time. They need the finished tree and the aligned clocks, so this
// reads the process files a second time.
#include <fmt/format.h>

#include <mutex>
#include <set>
#include <utility>

#include "analysis/aggregate/process_aggregator.h"
#include "analysis/aggregate/scale_to_clocks.h"
#include "analysis/excerpt/cut.h"
#include "analysis/metrics/outline.h"
#include "analysis/metrics/thread_columns.h"
#include "analysis/steps.h"
#include "base/share_jobs.h"
#include "profile/file.h"

namespace ov::analysis {
namespace {

using NodeTimes = tsl::robin_map<std::uint32_t, Micros>;

std::size_t parts_of(std::size_t count, std::size_t size) {
  return (count + size - 1) / size;
}

std::string lane_name(const Model& model, std::span<const std::uint32_t> leaders) {
  std::set<std::uint32_t> ranks, worlds;
  for (const std::uint32_t i : leaders) {
    if (model.processes[i].rank)
      ranks.insert(*model.processes[i].rank), worlds.insert(model.processes[i].world + 1);
  }
  if (ranks.empty()) {
    return leaders.size() == 1 ? fmt::format("process {}", model.processes[leaders[0]].pid)
                               : fmt::format("{} processes", leaders.size());
  }
  std::string name = (ranks.size() == 1 ? "rank " : "ranks ") + number_list({ranks.begin(), ranks.end()}, 3);
  if (model.worlds.size() > 1) name += " of launch " + number_list({worlds.begin(), worlds.end()}, 3);
  return model.processes[leaders.back()].rank ? name : name + " and other processes";
}

// Moves the smallest times to their parents until the profiles fit. Returns the share under which it did.
double fit_profiles(const Tree& tree, const std::vector<NodeTimes>& times,
                    const std::vector<std::vector<NodeTime>*>& profiles) {
  for (double least = 0;; least = std::max(2 * least, 1e-5)) {
    std::size_t size = 0;
    for (std::size_t i = 0; i < times.size(); ++i) {
      std::map<std::uint32_t, Micros> pending(times[i].begin(), times[i].end());
      double total = 0;
      for (const auto& [node, time] : pending) total += static_cast<double>(time);
      profiles[i]->clear();
      while (!pending.empty()) {
        const auto [node, time] = *pending.rbegin();
        pending.erase(node);
        if (node == 0 || static_cast<double>(time) >= least * total) {
          profiles[i]->push_back({node, time});
        } else {
          pending[tree.nodes[node].parent] += time;
        }
      }
      std::ranges::reverse(*profiles[i]);
      size += profiles[i]->size();
    }
    if (size <= Detail::max_node_times) return least;
  }
}

void keep_threads_in_scope(profile::Process& process, const Scope& scope) {
  if (level_of(scope) != Level::thread) return;
  std::erase_if(process.threads, [&](const profile::Thread& thread) { return !in_scope(scope, thread); });
  if (!process.timeline.is_detailed) return;
  std::erase_if(process.timeline.cells, [&](const profile::TimelineCell& cell) {
    return !std::ranges::binary_search(process.threads, cell.thread, {}, &profile::Thread::serial);
  });
}

class DetailReader {
 public:
  DetailReader(const Model& model, const Inputs& in) : in_(in), model_(model) {
    lay_out_lanes();
    lay_out_columns();
    lay_out_slices();
    for (std::uint32_t i = 0; i < std::min<std::size_t>(model_.functions.size(), Detail::max_spreads); ++i) {
      if (model_.functions[i].figures.time == 0) break;
      detail_.spreads.push_back({i, std::vector<Micros>(detail_.lanes.size() * detail_.columns.size())});
    }
    detail_.merging.lacks_spreads = model_.functions.size() > Detail::max_spreads &&
                                    model_.functions[Detail::max_spreads].figures.time > 0;
  }

  void read(std::uint32_t number) try {
    profile::Process process =
        profile::read_file<profile::Process>(in_.experiment.files[in_.processes[number]->file].path).record;
    name_mpi_wrappers(process);
    scale_to_clocks(process);
    if (const std::optional<ExcerptPlan>& plan = in_.experiment.excerpt) {
      process = cut_excerpt(std::move(process), in_.processes[number]->file, *plan, in_.aggregate.code);
    } else {
      scale_timeline(process);
    }
    keep_threads_in_scope(process, in_.options.scope);
    std::ranges::stable_sort(process.threads, {},
                             [](const profile::Thread& thread) { return thread.omp_thread.value_or(none); });
    const std::vector<std::uint32_t> paths = in_.aggregate.find_paths(process);
    forget_idle_progress(process, in_.aggregate, paths);
    add_threads(process, paths, number);
    add_timeline(process.timeline, paths, number);
  } catch (const profile::Error&) {
    // It was removed since the first reading; the pictures lack it.
  }

  bool has_lanes() const { return !detail_.lanes.empty(); }

  Detail finish() {
    std::vector<std::vector<NodeTime>*> profiles;
    for (Lane& lane : detail_.lanes) profiles.push_back(&lane.profile);
    detail_.merging.least_share_of_lane = fit_profiles(model_.tree, lane_times_, profiles);
    profiles.clear();
    for (Slice& slice : detail_.slices) profiles.push_back(&slice.profile);
    detail_.merging.least_share_of_slice = fit_profiles(model_.tree, slice_times_, profiles);
    outline_.write_to(detail_);
    detail_.merging.timeline_has_all_threads =
        model_.level == Level::thread &&
        !std::ranges::all_of(in_.processes, &ProcessSums::has_detailed_timeline);
    return std::move(detail_);
  }

 private:
  void lay_out_lanes() {
    std::vector<std::uint32_t> leaders;
    for (std::uint32_t i = 0; i < model_.processes.size(); ++i) {
      if (model_.processes[i].under == none) leaders.push_back(i);
    }
    std::ranges::stable_sort(leaders, {}, [&](std::uint32_t i) {
      const Process& process = model_.processes[i];
      return std::tuple(!process.rank, process.world, process.rank, process.offset);
    });
    const std::size_t size = parts_of(leaders.size(), Detail::max_lanes);
    detail_.merging.processes_per_lane = size;
    lane_of_.resize(model_.processes.size());
    for (std::size_t first = 0; first < leaders.size(); first += size) {
      const auto members = std::span(leaders).subspan(first, std::min(size, leaders.size() - first));
      for (const std::uint32_t i : members) lane_of_[i] = detail_.lanes.size();
      detail_.lanes.push_back(
          {.name = lane_name(model_, members), .members = static_cast<std::uint32_t>(members.size())});
    }
    for (std::uint32_t i = 0; i < model_.processes.size(); ++i) {
      if (model_.processes[i].under != none) lane_of_[i] = lane_of_[model_.processes[i].under];
      detail_.lanes[lane_of_[i]].processes.push_back(i);
    }
    lane_times_.resize(detail_.lanes.size());
  }

  void lay_out_columns() {
    if (detail_.lanes.empty()) return;
    ThreadColumns columns =
        lay_out_threads(model_, std::min<std::size_t>(Detail::max_cells / detail_.lanes.size(), 256));
    detail_.merging.threads_per_column = columns.width;
    detail_.columns = std::move(columns.names);
    column_of_ = std::move(columns.of_thread);
    for (Lane& lane : detail_.lanes) {
      lane.columns.resize(detail_.columns.size(), {.categories = CategoryTimes(model_.categories.size())});
      for (const std::uint32_t process : lane.processes) {
        for (const Thread& thread : model_.processes[process].threads.of(model_.threads)) {
          GridCell& cell = lane.columns[column_of_[&thread - model_.threads.data()]];
          ++cell.threads;
          cell.time += thread.activity.time;
          cell.useful += thread.useful;
          cell.elapsed += thread.activity.elapsed;
          add_each(cell.categories, thread.categories);
        }
        for (const Micros time : model_.processes[process].categories) lane.time += time;
      }
    }
  }

  void lay_out_slices() {
    Micros busiest = 0;
    for (std::size_t i = 0; i < model_.processes.size(); ++i) {
      shown_.to = std::max(shown_.to, model_.processes[i].offset + model_.processes[i].lifetime);
      busiest = std::max(busiest, in_.processes[i]->cpu);
    }
    if (model_.excerpt) shown_ = model_.excerpt->span.value_or(shown_);
    detail_.start = shown_.from;
    // Slices shorter than the processes' own would show nothing more.
    detail_.slice_length = profile::Timeline::shortest_slice;
    for (const ProcessSums* process : in_.processes) {
      if (reaches(process->cpu, threshold::real_work, busiest))
        detail_.slice_length = std::max(detail_.slice_length, process->slice_length);
    }
    const Micros span = std::max<Micros>(shown_.length(), 1);
    const std::size_t most_slices = std::min<std::size_t>(
        Detail::max_slices, Detail::max_lane_slices / std::max<std::size_t>(detail_.lanes.size(), 1));
    while (parts_of(span, detail_.slice_length) > most_slices) detail_.slice_length *= 2;
    const CategoryTimes empty(model_.categories.size());
    detail_.slices.resize(parts_of(span, detail_.slice_length), {empty});
    for (Lane& lane : detail_.lanes) lane.slices.resize(detail_.slices.size(), {empty});
    slice_times_.resize(detail_.slices.size());
    hottest_.resize(detail_.lanes.size() * detail_.slices.size());
    outline_ = OutlineTimes(model_, in_, detail_.lanes.size(), detail_.slices.size());
  }

  void add_threads(const profile::Process& process, const std::vector<std::uint32_t>& paths,
                   std::uint32_t number) {
    const std::uint32_t lane = lane_of_[number];
    const Range threads = model_.processes[number].threads;
    const Clock clock = in_.options.clock;
    std::vector<Micros> spreads(detail_.spreads.size());
    std::vector<std::array<Micros, time_metrics>> by_context(paths.size());
    const auto function_of = [&](std::uint32_t path) {
      return in_.function_at[in_.aggregate.attributions[path].function];
    };
    std::vector<std::uint32_t> functions(paths.size());
    std::ranges::transform(paths, functions.begin(), function_of);
    for (std::size_t position = 0; position < process.threads.size(); ++position) {
      for (const profile::Cell& cell : process.threads[position].cells) {
        if (!counts_as_time(cell.metric, clock)) continue;
        by_context[cell.context][index(cell.metric)] += cell.amount;
        const std::uint32_t function = paths[cell.context] != PathSums::root
                                           ? functions[cell.context]
                                           : function_of(path_of(cell, paths));
        if (function < spreads.size()) spreads[function] += cell.amount;
      }
      // A job that still runs may have more threads by now.
      const std::size_t at = lane * detail_.columns.size() +
                             column_of_[threads.first + std::min<std::size_t>(position, threads.count - 1)];
      const std::lock_guard lock(lock_);
      for (Spread& spread : detail_.spreads) spread.times[at] += std::exchange(spreads[spread.function], 0);
    }
    std::vector<NodeTime> times;
    for (std::uint32_t context = 0; context < by_context.size(); ++context) {
      for (std::size_t metric = 0; metric < time_metrics; ++metric) {
        if (by_context[context][metric] == 0) continue;
        const profile::Cell cell{.context = context, .metric = static_cast<Metric>(metric)};
        const std::uint32_t node = node_of(path_of(cell, paths), cell.metric);
        if (node != none) times.push_back({node, by_context[context][metric]});
      }
    }
    const std::lock_guard lock(lock_);
    for (const auto& [node, time] : times) lane_times_[lane][node] += time;
  }

  std::uint32_t node_of(std::uint32_t path, Metric metric) const {
    const PathNodes& nodes = in_.nodes[path];
    return nodes[index(nodes[index(metric)] == none ? Metric::user : metric)];
  }

  // A process's slice may lie across several of the job's, which share its time by their overlap.
  void for_each_slice(const Process& process, Micros length, std::uint32_t slice, Micros time,
                      const auto& visit) const {
    const Micros begin = process.offset + slice * length;
    const TimeSpan own = shown_.within({begin, std::min(begin + length, process.offset + process.lifetime)});
    const Micros from = own.from - detail_.start, to = from + std::max<Micros>(own.length(), 1);
    Micros given = 0;
    for (std::size_t at = from / detail_.slice_length; given < time; ++at) {
      const Micros reached = std::min(to, (at + 1) * detail_.slice_length);
      const Micros due =
          reached == to ? time : static_cast<Micros>(__uint128_t{time} * (reached - from) / (to - from));
      if (due > given) visit(std::min(at, detail_.slices.size() - 1), due - given);
      given = due;
    }
  }

  void add_timeline(const profile::Timeline& timeline, const std::vector<std::uint32_t>& paths,
                    std::uint32_t number) {
    const Tree& tree = model_.tree;
    std::vector<CategoryTimes> categories(detail_.slices.size(), CategoryTimes(model_.categories.size()));
    std::vector<NodeTimes> nodes(detail_.slices.size());
    for (NodeTimes& times : nodes) times.reserve(timeline.cells.size() / nodes.size());
    std::vector<Micros> blocked(detail_.slices.size());
    for (const profile::TimelineCell& cell : timeline.cells) {
      if (cell.metric == Metric::blocked) {
        for_each_slice(model_.processes[number], timeline.slice_length, cell.slice, cell.amount,
                       [&](std::size_t slice, Micros share) { blocked[slice] += share; });
      }
      if (cell.amount == 0 || !counts_as_time(cell.metric, in_.options.clock)) continue;
      const std::uint32_t path = path_of(cell, paths);
      const Category category = in_.aggregate.attributions[path].category_of(cell.metric);
      std::uint32_t node = node_of(path, cell.metric);
      while (!timeline.is_detailed && node != none &&
             tree.frames[tree.nodes[node].frame].kind == FrameKind::inlined)
        node = tree.nodes[node].parent;
      for_each_slice(model_.processes[number], timeline.slice_length, cell.slice, cell.amount,
                     [&](std::size_t slice, Micros share) {
                       categories[slice][index(category)] += share;
                       if (node != none) nodes[slice][node] += share;
                     });
    }
    const std::lock_guard lock(lock_);
    for (std::size_t slice = 0; slice < nodes.size(); ++slice) {
      LaneSlice& own = detail_.lanes[lane_of_[number]].slices[slice];
      Micros& hottest = hottest_[lane_of_[number] * nodes.size() + slice];
      own.blocked += blocked[slice];
      add_each(own.categories, categories[slice]);
      add_each(detail_.slices[slice].categories, categories[slice]);
      for (const auto& [node, time] : nodes[slice]) {
        slice_times_[slice][node] += time;
        outline_.add(lane_of_[number], slice, node, time);
        if (std::pair(time, own.hottest_node) > std::pair(hottest, node))
          hottest = time, own.hottest_node = node;
      }
    }
  }

  const Inputs& in_;
  const Model& model_;
  Detail detail_;
  TimeSpan shown_;
  OutlineTimes outline_;
  std::vector<std::uint32_t> lane_of_;    // By process.
  std::vector<std::uint32_t> column_of_;  // By thread.
  std::mutex lock_;
  std::vector<NodeTimes> lane_times_;
  std::vector<NodeTimes> slice_times_;
  std::vector<Micros> hottest_;  // The time of each LaneSlice::hottest_node, in the process that had most.
};

}  // namespace

Detail read_detail(const Model& model, const Inputs& in) {
  DetailReader reader(model, in);
  const std::size_t count = reader.has_lanes() ? in.processes.size() : 0;
  share_jobs(count, worker_count(count, in.options), [&](unsigned, std::size_t i) { reader.read(i); });
  return reader.finish();
}

}  // namespace ov::analysis
