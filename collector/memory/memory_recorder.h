// One process's memory: reads its sizes, and gathers them and its peak into checkpoints.
#pragma once

#include "collector/contexts.h"
#include "collector/memory/peak_finder.h"
#include "collector/procfs.h"

namespace ov::collector {

class MemoryRecorder {
 public:
  MemoryRecorder(const ProcessFolder& folder, Nanos process_start) : folder_(folder), start_(process_start) {}

  PeakFinder& peaks() { return peaks_; }
  // Where /proc describes its memory.
  std::string folder() const { return folder_.path() + thread_; }

  // The sizes as last read. All 0 before the first reading.
  const MemoryUsage& usage() const { return usage_; }
  // False if the process has no memory any more, or /proc doesn't tell.
  bool read_usage();
  // Adds the last usage to the readings, beside the total of the host.
  void add_reading(std::uint64_t host_bytes);
  // For a process that has ended: adds a reading if it grew after the last. `host_bytes` is the total then.
  void add_last_reading(std::uint64_t host_bytes);
  // Surveys the marks of process `pid`, for PeakFinder::update.
  std::optional<std::vector<Touched>> survey(PageMarks& marks, int pid, const NumaNodes& nodes) const;

  void set_limit(const profile::MemoryLimit& limit);

  // What changed since the last call.
  profile::Memory take(Contexts& contexts, const SharedView& view);

 private:
  std::string read_sizes();

  const ProcessFolder& folder_;
  std::string thread_;  // "task/TID/", once the main thread has ended.
  std::uint64_t records_at_status_ = 0;
  bool has_hugetlb_ = false;
  const Nanos start_;
  PeakFinder peaks_;
  std::string sizes_text_;
  MemoryUsage usage_;
  std::uint64_t reported_peak_ = 0;
  profile::MemoryLimit limit_;
  profile::Memory changes_;
};

}  // namespace ov::collector
