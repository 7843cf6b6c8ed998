#include <algorithm>

#include "analysis/findings/kinds.h"
#include "analysis/io/thresholds.h"

namespace ov::analysis {
namespace {

TransferSize transfer_size(const Model& model, const KernelEntries& list) {
  const ProcessIo& counted =
      model.io.processes[model.threads[model.workers.threads[list.thread].thread].process];
  if (2 * counted.in_transfers <= counted.all) return TransferSize::unknown;
  if (2 * counted.in_small_transfers <= counted.in_transfers) return TransferSize::large;
  return counted.small_transfers >= threshold::least_small_transfers ? TransferSize::small
                                                                     : TransferSize::unknown;
}

bool has_over_half(const KernelEntries& list, const auto& is_wanted) {
  double pct = 0;
  for (const KernelEntry& entry : list.entries) pct += is_wanted(entry) ? entry.pct : 0;
  return pct > 100 * threshold::mostly;
}

KernelTime::Cause kernel_cause(const KernelEntries& list) {
  using enum KernelTime::Cause;
  const auto cause_of = [](const KernelEntry& entry) {
    if (entry.category == Category::io) return io;
    return entry.touches_memory ? page_faults : other_calls;
  };
  for (const KernelTime::Cause cause : {page_faults, io, other_calls}) {
    if (has_over_half(list, [&](const KernelEntry& entry) { return cause_of(entry) == cause; })) return cause;
  }
  return mixed;
}

}  // namespace

void BlockedIo::find(const Model& model, Proposals& proposals) {
  const KernelEntries& list = model.workers.in_io;
  if (list.thread == none) return;
  const double saving = saving_of(
      model, [&](const ProcessTime& process) { return longest(model, process, &ThreadTime::blocked_io); });
  propose(proposals, BlockedIo{transfer_size(model, list)}, {saving, SavingBasis::measured});
}

void Sleeping::find(const Model& model, Proposals& proposals) {
  const KernelEntries& list = model.workers.asleep;
  if (list.thread == none) return;
  const bool on_locks =
      has_over_half(list, [](const KernelEntry& entry) { return entry.category == Category::pthread; });
  const double saving =
      saving_of(model, [](const ProcessTime& process) { return static_cast<double>(process.shared_sleep); });
  propose(proposals, Sleeping{on_locks}, {saving, SavingBasis::measured, threshold::worth_fixing_if_usual});
}

void KernelTime::find(const Model& model, Proposals& proposals) {
  const KernelEntries& list = model.workers.in_kernel;
  if (list.thread == none) return;
  const double saving = saving_of(
      model, [&](const ProcessTime& process) { return longest(model, process, &ThreadTime::kernel); });
  propose(proposals, KernelTime{kernel_cause(list), transfer_size(model, list)},
          {saving, SavingBasis::measured, threshold::worth_fixing_if_usual});
}

}  // namespace ov::analysis
