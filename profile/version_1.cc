// Version 1 differs in two things. It stored user, kernel and blocked time as columns of one row, with events
// in a table of their own, and it stored timings by name. Version 2 reuses none of those field numbers, so a
// payload is decoded once as version 2, and once more for the fields below.
#include <array>
#include <utility>

#include "profile/codec.h"
#include "profile/versions.h"

namespace ov::profile {
namespace {

struct OldCell {
  std::uint32_t context = 0;
  Phase phase = Phase::startup;
  std::uint64_t samples = 0;
  std::array<Micros, time_metrics> times{};

  static void fields(auto& self, auto&& field) {
    field(1, self.context, Differences{});
    field(2, self.phase);
    field(3, self.samples);
    for (std::uint32_t i = 0; i < time_metrics; ++i) field(4 + i, self.times[i]);
  }
};

struct OldEventCell {
  std::uint32_t context = 0;
  std::uint32_t event = 0;
  std::uint64_t count = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.context, Differences{});
    field(2, self.event);
    field(3, self.count);
  }
};

struct OldTimelineCell {
  std::uint32_t context = 0;
  std::uint32_t slice = 0;
  std::array<Micros, time_metrics> times{};

  static void fields(auto& self, auto&& field) {
    field(1, self.context, Differences{});
    field(2, self.slice, Differences{});
    for (std::uint32_t i = 0; i < time_metrics; ++i) field(3 + i, self.times[i]);
  }
};

struct OldThread {
  Table<OldCell> cells;
  Table<OldEventCell> event_cells;

  static void fields(auto& self, auto&& field) {
    field(19, self.cells);
    field(20, self.event_cells);
  }
};

// A record of which only one field matters here.
template <std::uint32_t number, class Value>
struct OnlyField {
  Value value;

  static void fields(auto& self, auto&& field) { field(number, self.value); }
};

using OldTimings = std::vector<OnlyField<2, std::string>>;

struct OldProcess {
  OnlyField<15, OldTimings> status;
  std::vector<OldThread> threads;
  OnlyField<2, Table<OldTimelineCell>> timeline;

  static void fields(auto& self, auto&& field) {
    field(2, self.status);
    field(5, self.threads);
    field(7, self.timeline);
  }
};

// In the order of TimingId.
constexpr std::array<std::string_view, 14> old_timing_names{"load-unwinder",
                                                            "new-maps",
                                                            "reach-collector",
                                                            "start-sampling",
                                                            "RUN",
                                                            "stop-sampling",
                                                            "out-process-mkdir",
                                                            "SAMPLER",
                                                            "write-checkpoints",
                                                            "copy-sampler-files",
                                                            "collect topology",
                                                            "write_collect_data",
                                                            "COLLECT_PROCESS_SAMPLES",
                                                            "write_calls_src_info"};

void migrate_timings(const OldTimings& names, std::vector<Timing>& timings) {
  codec::expect(names.size() == timings.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto* found = std::ranges::find(old_timing_names, names[i].value);
    if (found != old_timing_names.end())
      timings[i].id = static_cast<TimingId>(found - old_timing_names.begin());
  }
}

Table<Cell> migrate_cells(const OldThread& thread) {
  Table<Cell> cells;
  cells.reserve(thread.cells.size() + thread.cells.size() / 8);
  for (const OldCell& old : thread.cells) {
    std::uint64_t samples = old.samples;
    for (std::size_t i = 0; i < time_metrics; ++i) {
      if (old.times[i] > 0)
        cells.push_back(
            {old.context, old.phase, static_cast<Metric>(i), std::exchange(samples, 0), old.times[i]});
    }
    if (samples > 0) cells.push_back({old.context, old.phase, Metric::user, samples, 0});
  }
  for (const OldEventCell& old : thread.event_cells) {
    codec::expect(old.event < first_event_metric);
    cells.push_back({.context = old.context, .metric = event_metric(old.event), .amount = old.count});
  }
  return cells;  // skip_unknown puts the events in their place.
}

}  // namespace

void migrate_version_1(std::string_view payload, Process& process) {
  OldProcess old;
  decode(payload, old);
  migrate_timings(old.status.value, process.status.timings);
  for (std::size_t i = 0; i < old.threads.size(); ++i)
    process.threads[i].cells = migrate_cells(old.threads[i]);
  for (const OldTimelineCell& cell : old.timeline.value) {
    for (std::size_t i = 0; i < time_metrics; ++i) {
      if (cell.times[i] > 0)
        process.timeline.cells.push_back({cell.context, cell.slice, static_cast<Metric>(i), cell.times[i]});
    }
  }
}

void migrate_version_1(std::string_view payload, Collection& collection) {
  OnlyField<3, OldTimings> old;
  decode(payload, old);
  migrate_timings(old.value, collection.timings);
}

}  // namespace ov::profile
