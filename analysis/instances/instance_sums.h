// Named regions and series of steps, summed over processes. The contexts of their work are paths of the sums.
#pragma once

#include <span>

#include "analysis/attribute/path_attribution.h"
#include "profile/process.h"

namespace ov::analysis {

class ProfileAggregate;

struct ProcessInstance {
  std::uint32_t file = 0;
  profile::Instance instance;
  std::uint32_t workers = 1;  // Its process's.
  Micros own_work = 0;        // See own_work_of.

  static void fields(auto& self, auto&& field) {
    field(1, self.file);
    field(2, self.instance);
    field(3, self.workers);
    field(4, self.own_work);
  }
};

struct NamedRegionSums {
  std::string name;
  profile::NamedRegion totals;  // Without its slowest instances.
  // Over the processes that have it, which are named by their files' numbers.
  std::uint32_t processes = 0;
  std::uint64_t least_nanos = 0, most_nanos = 0;
  std::uint32_t least_file = none, most_file = none;
  std::vector<ProcessInstance> slowest;

  static void fields(auto& self, auto&& field) {
    field(1, self.name);
    field(2, self.totals);
    field(3, self.processes);
    field(4, self.least_nanos);
    field(5, self.most_nanos);
    field(6, self.least_file);
    field(7, self.most_file);
    field(8, self.slowest);
  }
};

// The series of all processes that pass through one MPI call path, or one OpenMP region.
struct StepSums {
  std::uint32_t path = none;
  std::uint32_t region_site = none;
  std::uint32_t file = 0;      // The process whose series spans longest.
  profile::StepSeries series;  // Its series, without the slowest steps.
  // No process's busiest thread worked more than this in its mean step. It is all its work over their number.
  Micros most_mean_work = 0;
  std::vector<ProcessInstance> slowest;  // Each step once, from the process that worked longest in it.

  static void fields(auto& self, auto&& field) {
    field(1, self.path);
    field(2, self.region_site);
    field(3, self.file);
    field(4, self.series);
    field(5, self.most_mean_work);
    field(6, self.slowest);
  }
};

struct InstanceSums {
  std::vector<NamedRegionSums> regions;  // By name.
  std::vector<StepSums> steps;           // By path and site.

  static void fields(auto& self, auto&& field) {
    field(1, self.regions);
    field(2, self.steps);
  }

  // `paths` leads from the paths that `other` refers to into this one's.
  void merge(InstanceSums other, std::span<const std::uint32_t> paths);
};

// `paths` leads from the process's contexts into the aggregate. Takes the process's slowest instances.
void add_instances(ProfileAggregate& aggregate, profile::Process& process, std::uint32_t file,
                   std::uint32_t workers, std::span<const std::uint32_t> paths);

// Whether time under this path is a thread's own doing, and not a wait for another thread or rank.
bool is_own_work(const PathAttribution& attribution);

// The least that the busiest thread of an instance can have worked, under the paths that `counts` accepts.
Micros own_work_of(const ProcessInstance& each, const auto& counts) {
  Micros all = 0, longest = 0;
  for (const profile::InstanceWork& work : each.instance.work) {
    if (counts(work.context)) all += work.time, longest = std::max(longest, work.longest);
  }
  return std::max(all / each.workers, longest);
}

}  // namespace ov::analysis
