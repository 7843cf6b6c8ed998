#pragma once

#include <tuple>

#include "analysis/model/basics.h"

namespace ov::analysis {

// The process in which the work of a region's threads differs most.
struct UnevenTeamSums {
  std::uint32_t file = none;
  std::uint32_t busiest = 0;  // OpenMP thread numbers.
  std::uint32_t least_busy = 0;
  Micros most_work = 0;
  Micros least_work = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.file);
    field(2, self.busiest);
    field(3, self.least_busy);
    field(4, self.most_work);
    field(5, self.least_work);
  }

  auto order() const { return std::tuple(most_work - least_work, ~file, busiest, least_busy, most_work); }
};

// An outermost OpenMP region. Each figure is summed over the processes that ran it.
struct RegionSums {
  std::uint32_t site = 0;
  std::uint32_t processes = 0;
  std::uint32_t max_team = 0;
  std::uint64_t count = 0;
  std::uint64_t samples = 0;
  Micros wall = 0;
  Micros team_wall = 0;
  Micros lifetime = 0;
  Micros work = 0;
  Micros longest_work = 0;  // Of any one thread.
  Micros mean_work = 0;
  Micros noise = 0;  // How far the longest may exceed the mean by chance.
  std::vector<Micros> thread_work;
  UnevenTeamSums most_uneven;

  static void fields(auto& self, auto&& field) {
    field(1, self.site);
    field(2, self.processes);
    field(3, self.max_team);
    field(4, self.count);
    field(5, self.samples);
    field(6, self.wall);
    field(7, self.team_wall);
    field(8, self.lifetime);
    field(9, self.work);
    field(10, self.longest_work);
    field(11, self.mean_work);
    field(12, self.noise);
    field(13, self.thread_work);
    field(14, self.most_uneven);
  }
};

void add_region(RegionSums& total, const RegionSums& more);

}  // namespace ov::analysis
