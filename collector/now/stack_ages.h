// How long each frame of a running thread's stack has been there, as far as its samples show.
#pragma once

#include <span>
#include <vector>

#include "profile/schema.h"
#include "sampler/layout.h"

namespace ov::collector {

class StackAges {
 public:
  // A parent's number is lower than its child's. So `node` stands for itself and its callers.
  struct Age {
    std::uint32_t node;
    profile::Micros since;
  };

  void add_sample(std::uint32_t node, profile::Micros time, std::span<const sampler::Node> nodes);

  std::uint32_t latest() const { return ages_.empty() ? 0 : ages_.back().node; }
  // From the root. Each is on the latest sample's path, and younger than the one before.
  const std::vector<Age>& ages() const { return ages_; }

 private:
  std::vector<Age> ages_;
};

}  // namespace ov::collector
