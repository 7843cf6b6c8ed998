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

template <class Row>
std::uint32_t with_most_small_io(const std::vector<Row>& rows) {
  const auto time = [](const Row& row) {
    return row.small.calls < threshold::least_small_transfers ? 0 : row.small.nanos;
  };
  const auto found = std::ranges::max_element(rows, {}, time);
  return found == rows.end() || time(*found) == 0 ? none : found - rows.begin();
}

}  // namespace

void SmallIo::find(const Model& model, Proposals& proposals) {
  const std::uint32_t file = with_most_small_io(model.io.files);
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
  propose(proposals, SmallIo{file, with_most_small_io(model.io.files[file].sites)}, std::move(cost));
}

}  // namespace ov::analysis
