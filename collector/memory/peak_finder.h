// Finds the call paths that hold a process's memory at its peak.
//
// The collector is seldom there at that very moment, and a process that is killed takes its pages with it.
// But each record says how high the process has been. So the records are replayed up to the last one that
// raised that figure, and the marks are counted as they stood then. A survey of the pages improves on that
// count, if the process is still at its peak when the collector looks.
#pragma once

#include <functional>

#include "collector/memory/page_marks.h"
#include "sampler/memory/records.h"

namespace ov::collector {

// A process's sizes at one moment, in bytes.
struct MemoryUsage {
  profile::Micros time = 0;
  std::uint64_t resident = 0;
  std::uint64_t in_files = 0;  // The part of that in mapped files and shared memory.
  std::uint64_t peak = 0;
  std::uint64_t mapped = 0;  // As in profile::MemoryReading.
};

struct Peak {
  profile::Micros time = 0;
  std::uint64_t bytes = 0;
  std::vector<Touched> parts;  // They add up to no more than `bytes`.
};

class PeakFinder {
 public:
  // Surveys the marks, as PageMarks::survey does. Nothing also if the process shrank meanwhile.
  using Survey = std::function<std::optional<std::vector<Touched>>(PageMarks&)>;

  // False for a record that makes no sense.
  bool add(const sampler::memory::TouchRecord& record, profile::Micros time);
  std::uint64_t records() const { return records_; }

  // Takes in the records that have been added. `usage` was read just before the last of them were.
  // `survey` is empty if there is no time for one.
  void update(const MemoryUsage& usage, const Survey& survey);
  // The same for a process that can't be asked.
  void update();

  std::uint64_t highest() const { return highest_; }
  // Nothing if it has not changed since the last call.
  std::optional<Peak> take_peak();

 private:
  struct Logged {
    sampler::memory::TouchRecord record;
    profile::Micros time;
  };

  void replay(std::size_t count);
  void replay_to_peak();
  void add_unlocated(const Touched& touched);
  std::uint64_t keep_unlocated_within(std::uint64_t most);
  bool run_survey(const Survey& survey);
  std::uint64_t unexplained_bytes(std::uint64_t resident) const;
  std::vector<Touched> lost_parts(const std::vector<Touched>& parts, profile::Micros time) const;
  void count(profile::Micros time, bool is_surveyed);
  bool has_outgrown_count() const;

  std::vector<Logged> waiting_;
  PageMarks marks_;
  // Memory with no known address, by node and by the rough time of its touch.
  std::map<std::pair<std::uint32_t, profile::Micros>, Touched> unlocated_;
  std::map<std::uint32_t, std::uint64_t> ever_touched_;  // By node.
  std::uint64_t before_records_ = 0;                     // What the process had before the first.
  MemoryUsage usage_;
  std::uint64_t highest_ = 0;
  profile::Micros highest_at_ = 0;
  std::uint64_t unexplained_at_survey_ = 0;
  Peak peak_;
  bool is_peak_surveyed_ = false, is_peak_new_ = false;
  std::uint64_t records_ = 0;
};

}  // namespace ov::collector
