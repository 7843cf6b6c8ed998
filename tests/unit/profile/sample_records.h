// Random records that keep the format's rules.
#pragma once

#include <random>

#include "profile/host.h"

namespace ov::profile {

class RecordMaker {
 public:
  explicit RecordMaker(std::uint64_t seed) : random_(seed) {}

  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }

  // What may follow `total` in a file: a snapshot, if that is empty.
  Process checkpoint(const Process& total) {
    Process next;
    if (total.contexts.empty()) {
      next.identity = {.host = "node\n1",
                       .pid = below(99'999),
                       .command = {"./a", "", "b c"},
                       .world = random_(),
                       .rank = below(9),
                       .period = 5'000,
                       .events = {{"page-faults", 97, true}}};
      if (below(4) != 0) next.identity.tick = 4'000;
      next.modules.push_back({.path = "/bin/a", .build_id = "0f", .role = ModuleRole::executable});
      next.contexts.emplace_back();
    }
    for (std::uint32_t count = 1 + below(12); count > 0; --count) {
      next.contexts.push_back({below(total.contexts.size() + next.contexts.size()), ContextKind::frame,
                               below(4) == 0 ? none : 0, random_() >> below(64)});
    }
    next.contexts.push_back(
        {.kind = ContextKind::named, .named_frame = below(total.named_frames.size() + 1), .line = below(99)});
    next.named_frames.push_back({NamedFrameKind::python, "Grid.step", "/src/grid.py", below(50)});
    const std::size_t contexts = total.contexts.size() + next.contexts.size();
    next.status = {.end = total.status.end + 1'000'000, .mpi_init = 100'000, .losses = {0, below(3)}};
    for (std::uint32_t serial = below(2); serial < 4; serial += 1 + below(2)) {
      next.threads.push_back(thread(serial, contexts, next.status.end));
    }
    next.timeline.slice_length = total.timeline.slice_length << below(2);
    for (std::uint32_t count = below(9); count > 0; --count) {
      next.timeline.cells.push_back(
          {below(contexts), below(Timeline::max_slices), static_cast<Metric>(below(3)), below(9'000)});
    }
    combine(next.timeline.cells);
    const std::vector<Instance> slowest(
        below(2), {.index = below(99), .nanos = 9'000, .work = {{below(contexts), 8, 4}}});
    next.named_regions.push_back(
        {.named_frame = below(total.named_frames.size() + 1), .calls = 1 + below(99), .slowest = slowest});
    next.step_series.push_back(
        {.id = below(2), .context = below(contexts), .lengths = {{9, 90'000}}, .slowest = slowest});
    return next;
  }

 private:
  Thread thread(std::uint32_t serial, std::size_t contexts, Micros end) {
    Thread made{.serial = serial,
                .tid = 100 + serial,
                .engine = Engine::perf,
                .entry = below(contexts),
                .end = end,
                .cpu = below(end / 2),
                .affinity = {0, 3}};
    if (below(4) != 0) made.preempted = below(end / 2);
    if (below(2) != 0) made.ticked_user = below(made.cpu + 1);
    for (std::uint32_t count = below(8); count > 0; --count) {
      const std::uint32_t context = below(contexts);
      const auto phase = static_cast<Phase>(below(3));
      made.cells.push_back({context, phase, Metric::user, 1, below(2) * below(50'000)});
      if (below(2) != 0) made.cells.push_back({context, phase, Metric::kernel, 1, below(9'000)});
      if (below(2) != 0) made.cells.push_back({context, phase, Metric::blocked, 0, below(400'000)});
      made.cells.push_back({below(contexts), phase, event_metric(0), 0, below(1'000)});
    }
    combine(made.cells);
    return made;
  }

  std::mt19937_64 random_;
};

}  // namespace ov::profile
