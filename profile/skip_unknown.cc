#include "profile/versions.h"

namespace ov::profile {
namespace {

template <class Enum>
void replace_unknown(Enum& value, bool known, Enum substitute) {
  if (!known) value = substitute;
}

void skip_unknown_timings(std::vector<Timing>& timings) {
  std::erase_if(timings, [](const Timing& timing) { return timing.id >= TimingId::count; });
}

void skip_unknown_role(Module& module) {
  replace_unknown(module.role, module.role <= ModuleRole::profiler, ModuleRole::library);
}

void skip_unknown_io(IoCounts& counts) {
  const auto skip = [](auto& row) {
    replace_unknown(row.operation, static_cast<std::size_t>(row.operation) < io::operation_count,
                    io::Operation::change);
    replace_unknown(row.phase, row.phase <= Phase::shutdown, Phase::main);
  };
  std::ranges::for_each(counts.calls, skip);
  std::ranges::for_each(counts.waits, skip);
  for (FilePattern& file : counts.files)
    replace_unknown(file.kind, file.kind <= io::FileKind::failed, io::FileKind::kernel);
}

// Rows that differ only in a column or a value that we don't know are summed.
template <class Row>
void skip_unknown_metrics(Table<Row>& cells, std::size_t events) {
  std::erase_if(cells, [&](const Row& cell) { return !is_known(cell.metric, events); });
  const auto out_of_order = [](const Row& a, const Row& b) { return a.key() >= b.key(); };
  if (std::adjacent_find(cells.begin(), cells.end(), out_of_order) != cells.end()) combine(cells);
}

}  // namespace

void skip_unknown(Process& checkpoint, std::size_t events) {
  events = std::max(events, checkpoint.identity.events.size());
  for (Event& event : checkpoint.identity.events)
    replace_unknown(event.role, event.role <= EventRole::flops, EventRole::other);
  ProcessState& state = checkpoint.status.state;
  replace_unknown(state, state <= ProcessState::died, ProcessState::died);
  skip_unknown_timings(checkpoint.status.timings);
  std::ranges::for_each(checkpoint.modules, skip_unknown_role);
  for (NamedFrame& frame : checkpoint.named_frames)
    replace_unknown(frame.kind, frame.kind < NamedFrameKind::count, NamedFrameKind::generated);
  for (Region& region : checkpoint.regions)
    replace_unknown(region.phase, region.phase <= Phase::shutdown, Phase::main);
  for (Thread& thread : checkpoint.threads) {
    replace_unknown(thread.engine, thread.engine <= Engine::perf, Engine::none);
    for (Cell& cell : thread.cells) replace_unknown(cell.phase, cell.phase <= Phase::shutdown, Phase::main);
    skip_unknown_metrics(thread.cells, events);
  }
  skip_unknown_metrics(checkpoint.timeline.cells, events);
  skip_unknown_io(checkpoint.io);
}

void skip_unknown(Collection& collection) {
  skip_unknown_timings(collection.timings);
  for (ModuleNames& names : collection.names) {
    skip_unknown_role(names.module);
    replace_unknown(names.state, names.state <= BinaryState::changed, BinaryState::missing);
    for (Function& function : names.functions)
      replace_unknown(function.kind, function.kind < FunctionKind::count, FunctionKind::named);
  }
}

}  // namespace ov::profile
