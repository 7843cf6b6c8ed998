#include "analysis/findings/kinds.h"
#include "analysis/io/thresholds.h"

namespace ov::analysis {
namespace {

// The calls were timed over all threads, and by the wall clock. So this is their share of the time that the
// worst worker had in I/O, which leaves out helper threads and any wait for a CPU.
double time_in_small_io(const Model& model, const ProcessTime& process) {
  const ProcessIo& counted = model.io.processes[process.process];
  if (counted.small_transfers < threshold::least_small_transfers) return 0;
  const double in_io = longest(model, process, [](const ThreadTime& worker) {
    return worker.kernel_in_io + worker.io + worker.blocked_on_storage;
  });
  return std::min(static_cast<double>(counted.in_small_transfers),
                  share_of(counted.in_small_transfers, counted.all) * in_io);
}

// A write to a pipe or a terminal also waits for its reader, which a buffer would not change.
double small_io_nanos(const IoFigures& figures, const IoFile& file) {
  if (figures.small.calls < threshold::least_small_transfers ||
      file.small.calls < threshold::small_transfers_per_open * file.of(io::Operation::open).calls)
    return 0;
  return static_cast<double>(
      excess(figures.small.nanos, io::is_storage(file.kind) ? 0 : 1000 * figures.blocked));
}

std::uint32_t with_most_small_io(const auto& rows, const auto& time) {
  const auto found = std::ranges::max_element(rows, {}, time);
  return found == rows.end() || time(*found) == 0 ? none : found - rows.begin();
}

}  // namespace

void SmallIo::find(const Model& model, Proposals& proposals) {
  const std::uint32_t file =
      with_most_small_io(model.io.files, [](const IoFile& each) { return small_io_nanos(each, each); });
  if (file == none) return;
  Cost cost{saving_of(model, [&](const ProcessTime& process) { return time_in_small_io(model, process); }),
            SavingBasis::estimated};
  const auto saving_without = [&](Micros ThreadTime::*time) {
    return saving_of(model, [&](const ProcessTime& process) { return longest(model, process, time); });
  };
  // It can only explain kernel time that is under I/O calls, and waits for storage.
  const double in_kernel = saving_without(&ThreadTime::kernel_in_io);
  if (reaches(std::min(cost.time, in_kernel), threshold::explains_io_time,
              saving_without(&ThreadTime::kernel)))
    cost.replaces.push_back(KernelTime::id);
  if (reaches(std::min(cost.time - in_kernel, saving_without(&ThreadTime::blocked_on_storage)),
              threshold::explains_io_time, saving_without(&ThreadTime::blocked_io)))
    cost.replaces.push_back(BlockedIo::id);
  const IoFile& worst = model.io.files[file];
  const std::uint32_t site =
      with_most_small_io(worst.sites, [&](const IoSite& each) { return small_io_nanos(each, worst); });
  propose(proposals, SmallIo{file, site}, std::move(cost));
}

}  // namespace ov::analysis
