#include "collector/io/io_recorder.h"

#include "collector/clock.h"
#include "collector/io/mounts.h"
#include "collector/procfs.h"
#include "sampler/mpi/call_clock.h"

namespace ov::collector {
namespace {

using sampler::io::Entry;
using sampler::io::EntryKind;

// Processes time their calls by the processor's counter. Its rate is measured here, since the first call, so
// that no process has to wait for that.
double nanos_per_tick() {
  using sampler::mpi::CallClock;
  const auto clock = [] { return now(); };
  static const CallClock::Reading first = CallClock::read_both(clock);
  const CallClock::Reading last = CallClock::read_both(clock);
  return static_cast<double>(last.time - first.time) /
         static_cast<double>(std::max<std::uint64_t>(last.ticks - first.ticks, 1));
}

std::span<const Entry> io_entries(const SharedView& view) {
  const sampler::Header& header = view.header();
  return {reinterpret_cast<const Entry*>(reinterpret_cast<const char*>(&header) +
                                         view.geometry().io_entries_offset()),
          view.is_intact() ? std::min(header.io_entries_used.load(), view.geometry().io_entries) : 0};
}

// The collector was started by one of the job's processes, and so sees their mounts.
bool is_on_own_disk(std::string_view path) {
  if (io::is_label(path)) return false;
  static const Mounts mounts(read_proc_file("/proc/self/mountinfo"));
  return mounts.is_local(path);
}

bool is_known_call(io::Operation operation, Phase phase) {
  return static_cast<std::size_t>(operation) < io::operation_count && phase <= Phase::shutdown;
}

}  // namespace

IoRecorder::IoRecorder() {
  nanos_per_tick();
}

std::uint32_t IoRecorder::file_of_entry(std::uint32_t entry, const SharedView& view) {
  constexpr std::uint32_t longest_path = 3 * 4096;
  const std::span<const Entry> entries = io_entries(view);
  const std::size_t index = entry - 1;
  if (index >= entries.size()) return profile::none;
  if (index < taken_.size() && taken_[index].file != profile::none) return taken_[index].file;
  if (entries[index].kind.load(std::memory_order_acquire) != EntryKind::file) return profile::none;
  const sampler::io::FileEntry file = entries[index].file;
  if (file.kind > io::FileKind::failed || file.path.size > longest_path) return profile::none;
  const auto number = static_cast<std::uint32_t>(files_.size());
  const std::string path = view.text(file.path);
  files_.push_back({{.number = number, .kind = file.kind, .path = path, .is_local = is_on_own_disk(path)}});
  taken_.resize(std::max(taken_.size(), index + 1));
  return taken_[index].file = number;
}

bool IoRecorder::take_wait(const sampler::io::WaitRecord& record, std::uint32_t thread, Contexts& contexts,
                           const SharedView& view) {
  constexpr profile::Micros longest_wait = profile::Micros{1} << 44;
  const std::uint32_t context = contexts.of_node(record.node, view);
  const std::uint32_t file = file_of_entry(record.file, view);
  if (context == profile::none || file == profile::none || !is_known_call(record.operation, record.phase) ||
      record.micros > longest_wait)
    return false;
  // Checkpoints of a long run are far apart.
  if (waits_.size() >= 1024 && waits_.size() == waits_.capacity()) {
    combine(waits_);
    waits_.reserve(2 * waits_.size());
  }
  waits_.push_back({thread, context, record.phase, file, record.operation, record.micros});
  return true;
}

bool IoRecorder::take_name(const Entry& entry, const SharedView& view) {
  const std::uint32_t number = file_of_entry(entry.name.file, view);
  if (number == profile::none) return false;
  File& file = files_[number];
  std::vector<std::uint64_t>& hashes = file.pattern.name_hashes;
  const std::uint64_t hash = entry.key;
  const auto position = std::ranges::lower_bound(hashes, hash);
  if (position == hashes.end() ? hashes.size() == io::kept_name_hashes : *position == hash) return true;
  hashes.insert(position, hash);
  hashes.resize(std::min(hashes.size(), io::kept_name_hashes));
  file.has_changed = true;
  return true;
}

bool IoRecorder::take_calls(sampler::io::CallsEntry counts, Taken& before, Contexts& contexts,
                            const SharedView& view, profile::IoCounts& result) {
  const std::uint64_t calls = counts.calls - std::exchange(before.calls, counts.calls);
  const std::uint64_t bytes = counts.bytes - std::exchange(before.bytes, counts.bytes);
  const std::uint64_t ticks = counts.ticks - std::exchange(before.ticks, counts.ticks);
  if ((calls | bytes | ticks) == 0) return true;
  // A counter that has fallen wraps to more than this.
  if ((calls | bytes | ticks) >= std::uint64_t{1} << 54 || !is_known_call(counts.operation, counts.phase))
    return false;
  const std::uint32_t context = contexts.of_node(counts.node, view);
  const std::uint32_t file = file_of_entry(counts.file, view);
  if (context == profile::none || file == profile::none) return false;
  result.calls.push_back(
      {file, context, counts.operation, counts.size_class, counts.phase, calls, bytes, ticks});
  return true;
}

void IoRecorder::take_files(const SharedView& view, profile::IoCounts& result) {
  const std::span<const Entry> entries = io_entries(view);
  for (std::size_t index = 0; index < std::min(entries.size(), taken_.size()); ++index) {
    if (taken_[index].file == profile::none) continue;
    File& file = files_[taken_[index].file];
    const sampler::io::FileEntry shared = entries[index].file;
    file.has_changed |=
        std::exchange(file.pattern.varied_numbers, shared.varied_numbers) != shared.varied_numbers;
    if (shared.lacks_names != 0) file.has_changed |= !std::exchange(file.pattern.name_hashes, {}).empty();
  }
  for (File& file : files_) {
    if (std::exchange(file.has_changed, false)) result.files.push_back(file.pattern);
  }
}

profile::IoCounts IoRecorder::take(Contexts& contexts, const SharedView& view, std::uint64_t& damaged) {
  profile::IoCounts result{.is_counted = view.header().counts_io != 0, .waits = std::exchange(waits_, {})};
  const std::span<const Entry> entries = io_entries(view);
  for (std::size_t index = 0; index < entries.size(); ++index) {
    taken_.resize(std::max(taken_.size(), index + 1));
    const EntryKind kind = entries[index].kind.load(std::memory_order_acquire);
    if (taken_[index].is_done || (kind != EntryKind::name && kind != EntryKind::calls)) continue;
    Taken taken = taken_[index];
    const bool makes_sense = kind == EntryKind::name
                                 ? take_name(entries[index], view)
                                 : take_calls(entries[index].calls, taken, contexts, view, result);
    damaged += makes_sense ? 0 : 1;
    taken.is_done = kind == EntryKind::name || !makes_sense;
    taken_[index] = taken;
  }
  take_files(view, result);
  const double rate = result.calls.empty() ? 0 : nanos_per_tick();
  for (profile::IoCalls& row : result.calls)
    row.nanos = static_cast<std::uint64_t>(rate * static_cast<double>(row.nanos));
  combine(result.calls);
  combine(result.waits);
  return result;
}

}  // namespace ov::collector
