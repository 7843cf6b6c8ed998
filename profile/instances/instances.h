// What a process did again and again: its named regions, and the series of intervals that may be its steps.
// Durations are nanoseconds.
#pragma once

#include <optional>

#include "profile/schema.h"

namespace ov::profile {

// The time sampled in one function, under one caller, during an instance.
struct InstanceWork {
  std::uint32_t context = 0;  // That of its hottest instruction.
  Micros time = 0;            // User, kernel and blocked, over the threads that took part.
  Micros longest = 0;         // The most that one thread had.

  static void fields(auto& self, auto&& field) {
    field(1, self.context);
    field(2, self.time);
    field(3, self.longest);
  }
  bool operator==(const InstanceWork&) const = default;
};

// One run of a named region, or one step.
struct Instance {
  std::uint64_t index = 0;   // Among its thread's, from 0.
  std::uint32_t thread = 0;  // Its serial.
  Micros start = 0;
  std::uint64_t nanos = 0;
  Micros sampled = 0;         // With the functions that `work` leaves out.
  Micros largest_sample = 0;  // Of CPU time. One thread's sampled time is uncertain by this much.
  Table<InstanceWork> work;   // The hottest functions, in that order.

  static void fields(auto& self, auto&& field) {
    field(1, self.index);
    field(2, self.thread);
    field(3, self.start);
    field(4, self.nanos);
    field(5, self.sampled);
    field(6, self.largest_sample);
    field(7, self.work);
  }
  bool operator==(const Instance&) const = default;
};

// Over all threads. An instance that is still open counts up to the status's end.
struct NamedRegion {
  static constexpr std::size_t slowest_kept = 10;

  std::uint32_t named_frame = 0;
  std::uint64_t calls = 0;
  std::uint64_t untimed_calls = 0;  // Those of `calls` that are in no other figure.
  std::uint64_t nanos = 0;
  std::uint64_t recursive_nanos = 0;  // The part of `nanos` inside another instance of the same region.
  std::optional<std::uint64_t> least_nanos;  // Of those that ended.
  std::uint64_t ill_matched = 0;
  std::vector<Instance> slowest;  // Slowest first. A checkpoint leaves them out if they have not changed.

  static void fields(auto& self, auto&& field) {
    field(1, self.named_frame);
    field(2, self.calls);
    field(3, self.untimed_calls);
    field(4, self.nanos);
    field(5, self.recursive_nanos);
    field(6, self.least_nanos);
    field(7, self.ill_matched);
    field(8, self.slowest);
  }
  bool operator==(const NamedRegion&) const = default;

  // Adds another thread's or process's instances.
  void add(const NamedRegion& more);
};

// The steps whose lengths are in one class. There are four classes to each doubling.
struct StepLengths {
  std::uint64_t count = 0;
  std::uint64_t nanos = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.count);
    field(2, self.nanos);
  }
  bool operator==(const StepLengths&) const = default;
};

// The intervals between one thread's passes through an MPI call or an OpenMP region. Interval i ends with
// pass i, so the first has no start and is not timed. Nor is one that touched a pause.
struct StepSeries {
  static constexpr std::uint64_t least_passes = 8;
  static constexpr std::size_t slowest_kept = 32;

  std::uint32_t id = 0;          // The same in each checkpoint.
  std::uint32_t context = none;  // The MPI call's. `none` for an OpenMP region, which the next two name.
  std::uint32_t module = none;
  std::uint64_t address = 0;
  std::uint64_t passes = 0;
  Micros first_pass = 0;
  Micros last_pass = 0;
  Table<StepLengths> lengths;  // Shortest first.
  std::uint64_t block_size = 1;
  std::vector<std::uint64_t> block_nanos;  // The time of each `block_size` timed intervals, in their order.
  std::vector<Instance> slowest;           // As in NamedRegion.

  static void fields(auto& self, auto&& field) {
    field(1, self.id);
    field(2, self.context);
    field(3, self.module);
    field(4, self.address);
    field(5, self.passes);
    field(6, self.first_pass);
    field(7, self.last_pass);
    field(8, self.lengths);
    field(9, self.block_size);
    field(10, self.block_nanos);
    field(11, self.slowest);
  }
  bool operator==(const StepSeries&) const = default;
};

// The mean of the class that holds the median, which is within 10% of it. 0 if there are none.
std::uint64_t typical_nanos(const Table<StepLengths>& lengths);

// Orders them, slowest first, and drops all after `count`.
void keep_slowest(std::vector<Instance>& instances, std::size_t count);

// For a checkpoint, which lists the regions that have changed, and all series. Both are ordered by their
// first field.
void apply_changes(std::vector<NamedRegion>& total, std::vector<NamedRegion> changed);
void apply_changes(std::vector<StepSeries>& total, std::vector<StepSeries> all);

bool is_valid(const std::vector<NamedRegion>& regions, std::size_t named_frames, std::size_t contexts);
bool is_valid(const std::vector<StepSeries>& series, std::size_t modules, std::size_t contexts);

}  // namespace ov::profile
