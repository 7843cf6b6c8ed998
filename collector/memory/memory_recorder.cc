#include "collector/memory/memory_recorder.h"

namespace ov::collector {
namespace {

profile::MemoryPeak by_context(const Peak& peak, Contexts& contexts, const SharedView& view) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, profile::MemoryHolder> holders;
  for (const Touched& part : peak.parts) {
    const std::uint32_t context = part.bytes > 0 ? contexts.of_node(part.node, view) : profile::none;
    if (context == profile::none || context == 0) continue;
    profile::MemoryHolder& holder =
        holders.try_emplace({context, part.cpu}, profile::MemoryHolder{context, part.cpu}).first->second;
    holder.bytes += part.bytes;
    if (part.time < peak.time / 2) holder.early_bytes += part.bytes;
    if (part.time > peak.time - peak.time / 8) holder.late_bytes += part.bytes;
  }
  profile::MemoryPeak stored{peak.time, peak.bytes};
  for (const auto& [key, holder] : holders) stored.holders.push_back(holder);
  return stored;
}

}  // namespace

// Empty if the process has no memory. A main thread that has ended shows none, though other threads go on.
std::string MemoryRecorder::read_sizes() {
  const auto has_memory = [](const std::string& sizes) { return !sizes.empty() && !sizes.starts_with("0 "); };
  if (std::string sizes = folder_.read_again(thread_ + "statm"); has_memory(sizes)) return sizes;
  for (const std::uint32_t tid : folder_.thread_ids()) {
    thread_ = "task/" + std::to_string(tid) + '/';
    if (std::string sizes = read_proc_file(folder() + "statm"); has_memory(sizes)) return sizes;
  }
  return {};
}

bool MemoryRecorder::read_usage() {
  // statm is quick to make, so it is asked whether status is worth reading. It lacks the pages of hugetlbfs.
  std::string sizes = read_sizes();
  if (sizes.empty()) return false;
  if (std::exchange(records_at_status_, peaks_.records()) != peaks_.records() || sizes != sizes_text_ ||
      has_hugetlb_) {
    const std::string status = folder_.read_again(thread_ + "status");
    const auto bytes = [&](std::string_view label) { return number_after(status, label).value_or(0) * 1024; };
    has_hugetlb_ = bytes("\nHugetlbPages:") > 0;
    const std::uint64_t resident = bytes("\nVmRSS:") + bytes("\nHugetlbPages:");
    if (resident == 0) return false;
    usage_ = {.resident = resident,
              .in_files = std::min(resident, bytes("\nRssFile:") + bytes("\nRssShmem:")),
              .peak = std::max({usage_.peak, resident, bytes("\nVmHWM:"), peaks_.highest()}),
              .mapped = bytes("\nVmData:")};
    sizes_text_ = std::move(sizes);
  }
  usage_.time = micros_between(start_, now());
  return true;
}

void MemoryRecorder::add_reading(std::uint64_t host_bytes) {
  const bool has_peaked = usage_.peak > reported_peak_;
  const std::uint64_t highest = has_peaked ? usage_.peak : usage_.resident;
  reported_peak_ = usage_.peak;
  changes_.readings.push_back(
      {usage_.time, usage_.resident, usage_.resident, highest, usage_.mapped, std::max(host_bytes, highest)});
  thin_out(changes_.readings, profile::Memory::most_readings);
}

void MemoryRecorder::add_last_reading(std::uint64_t host_bytes) {
  if (peaks_.highest() <= usage_.peak) return;
  usage_.time = micros_between(start_, now());
  usage_.peak = peaks_.highest();
  add_reading(host_bytes + usage_.peak - usage_.resident);
}

std::optional<std::vector<Touched>> MemoryRecorder::survey(PageMarks& marks, int pid,
                                                           const NumaNodes& nodes) const {
  const auto resident_pages = [&] { return number_at(folder_.read_again(thread_ + "statm"), 1).value_or(0); };
  std::optional<std::vector<Touched>> gone = marks.survey(PageMap(folder()));
  if (gone && nodes.are_several()) marks.set_cpus(nodes.cpus_near(pid, marks.addresses()));
  const std::uint64_t before = number_at(sizes_text_, 1).value_or(0);
  return resident_pages() >= before - before / 32 ? std::move(gone) : std::nullopt;
}

void MemoryRecorder::set_limit(const profile::MemoryLimit& limit) {
  if (limit != limit_) changes_.limit = limit_ = limit;
}

profile::Memory MemoryRecorder::take(Contexts& contexts, const SharedView& view) {
  // Under the timer engine, nothing says which of the memory that the first ticks saw was freed later.
  const sampler::SamplingConfig& config = view.header().config;
  if (config.ready != 0 && config.engine == Engine::perf) {
    if (const std::optional<Peak> peak = peaks_.take_peak())
      changes_.peak = by_context(*peak, contexts, view);
  }
  return std::exchange(changes_, {});
}

}  // namespace ov::collector
