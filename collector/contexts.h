// Turns the nodes that samples name into the profile's contexts. Only those that are used get one.
#pragma once

#include <tsl/robin_map.h>

#include <utility>

#include "collector/names/frame_names.h"
#include "collector/shared_view.h"
#include "profile/process.h"

namespace ov::collector {

class Contexts {
 public:
  Contexts(const SharedView& view, const ProcessFolder& process);

  FrameNames& names() { return names_; }

  // `none` if the node, or one of its ancestors, makes no sense.
  std::uint32_t of_node(std::uint32_t node, const SharedView& view);
  // By context: one that stands for all instructions of its function under the same caller.
  std::span<const std::uint32_t> representatives() const { return representatives_; }

  // One more than the highest module that any context is in.
  std::size_t modules_named() const { return modules_named_; }

  const profile::Table<profile::Context>& untaken() const { return new_; }
  // Those made since the last call.
  profile::Table<profile::Context> take_new() { return std::exchange(new_, {}); }

 private:
  using Call = std::pair<std::uint32_t, std::uint64_t>;
  struct CallHash {
    std::size_t operator()(const Call& call) const {
      return (call.second + (std::uint64_t{call.first} << 24)) * 0x9e3779b97f4a7c15 >> 32;
    }
  };

  std::uint32_t add(const profile::Context& context, std::uint64_t function);
  std::uint32_t add_named(std::uint32_t parent, FrameNames::Line line);

  FrameNames names_;
  std::vector<std::uint32_t> by_node_;
  std::vector<std::uint32_t> representatives_;
  tsl::robin_map<Call, std::uint32_t, CallHash> by_caller_and_function_;
  tsl::robin_map<Call, std::uint32_t, CallHash> by_caller_and_line_;
  profile::Table<profile::Context> new_;
  std::size_t modules_named_ = 0;
};

inline std::uint32_t module_of(sampler::CodeLocation location) {
  return location.module() == sampler::CodeLocation::no_module ? profile::none : location.module();
}

}  // namespace ov::collector
