// Gathers one process's named regions and series of steps into checkpoints, with what ran in the slowest.
#pragma once

#include <map>

#include "collector/contexts.h"
#include "collector/instances/sample_history.h"
#include "sampler/records.h"

namespace ov::collector {

class InstanceRecorder {
 public:
  InstanceRecorder(const SharedView& view, sampler::Nanos process_start)
      : view_(view), start_(process_start) {}

  void take_sample(const sampler::AmountRecord& record, std::uint32_t time_ms, std::uint32_t thread);
  // Finds the work of the instances that are newly among the slowest. Every sample taken before `time` must
  // have been given.
  void note_slowest(sampler::Nanos time);

  // The instances that are still open count up to `end`, which is `clock` by Pauses::clock.
  std::vector<profile::NamedRegion> take_regions(Contexts& contexts, sampler::Nanos end,
                                                 sampler::Nanos clock);
  std::vector<profile::StepSeries> take_steps(Contexts& contexts);

 private:
  // Our copy of a row's slowest instances. The contexts of their work are nodes.
  struct KnownSlowest {
    std::uint64_t changes = 0;
    std::vector<profile::Instance> instances;
    bool is_written = false;
  };

  template <std::size_t capacity>
  void update(KnownSlowest& known, const sampler::Slowest<capacity>& shared, std::uint32_t name,
              sampler::Nanos time);
  profile::Instance describe(const sampler::Instance& instance, std::uint32_t name);
  profile::NamedRegion read_region(const sampler::NamedRegionRow& row, sampler::Nanos end,
                                   sampler::Nanos clock);
  std::optional<profile::StepSeries> read_series(std::uint32_t id) const;
  void name_work(std::vector<profile::Instance>& instances, Contexts& contexts) const;

  const SharedView& view_;
  const sampler::Nanos start_;
  SampleHistory history_;
  std::vector<KnownSlowest> of_regions_, of_steps_;        // By row.
  std::map<std::uint32_t, profile::NamedRegion> written_;  // By named frame.
};

}  // namespace ov::collector
