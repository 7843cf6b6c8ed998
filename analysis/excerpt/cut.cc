#include "analysis/excerpt/cut.h"

#include <cmath>
#include <utility>

#include "analysis/aggregate/scale_to_clocks.h"

namespace ov::analysis {
namespace {

// The fields that name things, and those that the rest of this file narrows. All others stay blank.
profile::Process narrowable_part(profile::Process whole, const ExcerptPlan& plan) {
  profile::Process part;
  part.identity = std::move(whole.identity);
  part.modules = std::move(whole.modules);
  part.contexts = std::move(whole.contexts);
  part.named_frames = std::move(whole.named_frames);
  part.timeline = std::move(whole.timeline);
  part.mpi.is_linked_in = whole.mpi.is_linked_in;
  if (plan.keeps_mpi_counts) part.mpi.calls = std::move(whole.mpi.calls);

  // These place the process in its job, and give the warnings about its data.
  part.status.state = whole.status.state;
  part.status.end = whole.status.end;
  part.status.mpi_init = whole.status.mpi_init;
  part.status.mpi_finalize = whole.status.mpi_finalize;
  part.status.paused = whole.status.paused;
  part.status.losses = std::move(whole.status.losses);
  part.status.python = whole.status.python;
  part.status.merged_processes = whole.status.merged_processes;

  for (profile::Thread& source : whole.threads) {
    profile::Thread& thread = part.threads.emplace_back();
    thread.serial = source.serial;
    thread.tid = source.tid;
    thread.name = std::move(source.name);
    thread.omp_thread = source.omp_thread;
    thread.in_openmp = source.in_openmp;
    thread.engine = source.engine;
    thread.start = source.start;
    thread.end = whole.status.merged_processes ? whole.status.end : source.end;
    thread.affinity = std::move(source.affinity);
    thread.cells = std::move(source.cells);
    // Its elapsed time is only known for a span with no pauses. Otherwise it comes to 0, which is unknown.
    if (plan.has_frame() || source.paused > 0 || whole.status.merged_processes) thread.paused = thread.end;
  }
  return part;
}

// A timeline that is not detailed has neither threads nor events.
void reduce_to_one_thread(profile::Process& process) {
  for (profile::Event& event : process.identity.events) event.counted = false;
  profile::Timeline& timeline = process.timeline;
  std::uint64_t samples = 0;
  for (const profile::Thread& thread : process.threads) {
    for (const profile::Cell& cell : thread.cells) samples += cell.samples;
  }
  // The rate of sampling was the same throughout.
  const auto cpu =
      static_cast<double>(sum_of(timeline.cells, Metric::user) + sum_of(timeline.cells, Metric::kernel));
  double due = 0;
  for (const profile::TimelineCell& cell : timeline.cells) {
    if (!is_cpu_time(cell.metric)) continue;
    const double before = std::exchange(due, due + share_of(cell.amount, cpu) * static_cast<double>(samples));
    timeline.count_samples(cell.slice, std::llround(due) - std::llround(before));
  }
  if (process.threads.size() > 1) {
    const Micros end = process.status.end;
    process.threads = {{.tid = process.identity.pid,
                        .name = "[all threads]",
                        .engine = process.threads[0].engine,
                        .end = end,
                        .paused = end}};
  }
  for (profile::Thread& thread : process.threads) thread.serial = 0;
}

// Keeps the part of the timeline that is in the span. A slice that lies across an end is shared by length.
void cut_timeline(profile::Timeline& timeline, TimeSpan span, Micros process_end) {
  const auto part_of = [&](std::size_t slice, std::uint64_t amount) {
    // What was logged just after the end belongs to the last moment.
    const Micros from = std::min(slice * timeline.slice_length, excess(process_end, 1));
    const TimeSpan whole{from, std::max(from + 1, std::min(from + timeline.slice_length, process_end))};
    const auto before = [&](Micros moment) {
      return static_cast<std::uint64_t>(__uint128_t{amount} * whole.within({0, moment}).length() /
                                        whole.length());
    };
    return before(span.to) - before(span.from);
  };
  for (profile::TimelineCell& cell : timeline.cells) cell.amount = part_of(cell.slice, cell.amount);
  std::erase_if(timeline.cells, [](const profile::TimelineCell& cell) { return cell.amount == 0; });
  for (std::size_t i = 0; i < timeline.samples.size(); ++i)
    timeline.samples[i] = part_of(i, timeline.samples[i]);
}

Phase phase_at(const profile::Status& status, Micros moment) {
  if (!status.mpi_init || moment < *status.mpi_init) return Phase::startup;
  return moment < status.mpi_finalize.value_or(UINT64_MAX) ? Phase::main : Phase::shutdown;
}

// Makes each thread's cells anew from its timeline. The samples are shared among them by their time.
void fill_threads_from_timeline(profile::Process& process) {
  const profile::Timeline& timeline = process.timeline;
  const auto sampled_time = [&](const auto& cell) {
    const ContextKind kind = process.contexts[cell.context].kind;
    const bool is_from_clocks = kind == ContextKind::root || kind == ContextKind::process_start ||
                                kind == ContextKind::process_exit || kind == ContextKind::not_sampled;
    return is_cpu_time(cell.metric) && !is_from_clocks ? static_cast<double>(cell.amount) : 0;
  };
  double time = 0, samples = 0, due = 0;
  for (const profile::TimelineCell& cell : timeline.cells) time += sampled_time(cell);
  for (const std::uint64_t count : timeline.samples) samples += static_cast<double>(count);
  for (profile::Thread& thread : process.threads) {
    thread.cells.clear();
    for (const profile::TimelineCell& cell : cells_of_thread(timeline.cells, thread.serial)) {
      const Micros middle = cell.slice * timeline.slice_length + timeline.slice_length / 2;
      thread.cells.push_back({cell.context, phase_at(process.status, middle), cell.metric, 0, cell.amount});
    }
    combine(thread.cells);
    for (profile::Cell& cell : thread.cells) {
      const double before = std::exchange(due, due + samples * share_of(sampled_time(cell), time));
      cell.samples = std::llround(due) - std::llround(before);
    }
  }
}

// `span` counts from the process's start. Threads that did not live in it go.
void keep_span(profile::Process& process, TimeSpan span) {
  if (!process.timeline.is_detailed) reduce_to_one_thread(process);
  cut_timeline(process.timeline, span, process.status.end);
  fill_threads_from_timeline(process);
  for (profile::Thread& thread : process.threads) {
    const TimeSpan life = span.within({thread.start, thread.end});
    thread.start = life.from;
    thread.end = life.from + life.length();
  }
  std::erase_if(process.threads, [](const profile::Thread& thread) {
    return thread.start == thread.end && thread.cells.empty();
  });
}

// By context: whether the plan's function, and its region, are both on the stack.
std::vector<bool> contexts_inside(const profile::Process& process, const ExcerptPlan& plan,
                                  const CodeTable& code) {
  const auto is_wanted = [&](const std::string& name) {
    return std::ranges::binary_search(plan.functions, name);
  };
  std::vector<std::uint32_t> modules;
  for (const profile::Module& module : process.modules) modules.push_back(code.find_module(module));

  struct Marks {
    bool under = false;
    bool under_inlined = false;  // The function is inlined in the last frame.
    bool in_region = false;
  };
  std::vector<Marks> marks(process.contexts.size(), {plan.functions.empty(), false, !plan.region});
  std::vector<bool> inside(marks.size());
  for (std::size_t i = 1; i < marks.size(); ++i) {
    const profile::Context& context = process.contexts[i];
    const profile::NamedFrame* const named =
        context.kind == ContextKind::named ? &process.named_frames[context.named_frame] : nullptr;
    const bool is_region = named != nullptr && named->kind == NamedFrameKind::named_region;
    const Marks& caller = marks[context.parent];
    // What was inlined where a region began may have returned since. The next frame tells what runs now.
    Marks& own = marks[i] = {caller.under || (caller.under_inlined && !is_region), false, caller.in_region};
    if (is_region) {
      own.in_region |= named->name == plan.region;
    } else if (named != nullptr) {
      own.under |= is_wanted(named->name);
    } else if (context.kind == ContextKind::frame && context.module != none && !own.under) {
      if (const std::uint32_t site = code.find_site(modules[context.module], context.address); site != none) {
        own.under = is_wanted(code.functions[code.sites[site].function].name);
        for (auto at = code.sites[site].inlined; at != none; at = code.inlined_calls[at].parent)
          own.under_inlined |= is_wanted(code.inlined_calls[at].name);
      }
    }
    inside[i] = (own.under || own.under_inlined) && own.in_region;
  }
  return inside;
}

void for_each_table_by_context(profile::Process& process, const auto& visit) {
  for (profile::Thread& thread : process.threads) visit(thread.cells);
  visit(process.timeline.cells);
  visit(process.mpi.calls);
}

// Otherwise the functions that ran only outside the excerpt would be listed, with no time.
void drop_unused_contexts(profile::Process& process) {
  std::vector<bool> is_used(process.contexts.size());
  is_used[0] = true;
  for_each_table_by_context(process, [&](const auto& rows) {
    for (const auto& row : rows) {
      for (std::uint32_t at = row.context; !is_used[at]; at = process.contexts[at].parent) is_used[at] = true;
    }
  });
  std::vector<std::uint32_t> numbers(is_used.size());
  profile::Table<profile::Context> kept;
  for (std::size_t i = 0; i < is_used.size(); ++i) {
    if (!is_used[i]) continue;
    numbers[i] = kept.size();
    kept.emplace_back(process.contexts[i]).parent = numbers[process.contexts[i].parent];
  }
  process.contexts = std::move(kept);
  for_each_table_by_context(process, [&](auto& rows) {
    for (auto& row : rows) row.context = numbers[row.context];
  });
}

}  // namespace

profile::Process cut_excerpt(profile::Process whole, std::uint32_t file, const ExcerptPlan& plan,
                             const CodeTable& code) {
  scale_timeline(whole);
  profile::Process process = narrowable_part(std::move(whole), plan);
  if (plan.span) {
    const Micros offset = plan.offsets[file];
    keep_span(process, {excess(plan.span->from, offset), excess(plan.span->to, offset)});
  }
  if (plan.has_frame()) {
    const std::vector<bool> inside = contexts_inside(process, plan, code);
    for_each_table_by_context(process, [&](auto& rows) {
      std::erase_if(rows, [&](const auto& row) { return !inside[row.context]; });
    });
  }
  drop_unused_contexts(process);
  for (profile::Thread& thread : process.threads)
    thread.cpu = sum_of(thread.cells, Metric::user) + sum_of(thread.cells, Metric::kernel);
  return process;
}

}  // namespace ov::analysis
