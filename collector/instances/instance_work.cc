#include "collector/instances/instance_work.h"

#include <map>

#include "sampler/names/record.h"

namespace ov::collector {
namespace {

constexpr std::size_t most_functions_of_instance = 12;

enum class SampleUse : std::uint8_t { never, own_thread, any_thread };

SampleUse use_of(std::uint32_t node, std::uint32_t name, std::span<const sampler::Node> nodes) {
  bool is_in_team = false;
  // A parent is older than its child, unless the program has overwritten the tree.
  while (node != 0 && node < nodes.size()) {
    const sampler::CodeLocation location = nodes[node].location;
    if (!location.is_named_region()) {
      is_in_team = is_in_team || location.kind() == ContextKind::region;
    } else if (sampler::NamedPosition::at(location.address()).record == name) {
      name = 0;
      break;
    }
    node = std::min(nodes[node].parent, node - 1);
  }
  return name != 0 ? SampleUse::never : is_in_team ? SampleUse::any_thread : SampleUse::own_thread;
}

// One function under one caller.
struct FunctionSamples {
  std::map<std::uint32_t, profile::Micros> by_node, by_thread;

  profile::InstanceWork sum() const {
    const auto time_of = [](const auto& entry) { return entry.second; };
    profile::InstanceWork work{.context = std::ranges::max_element(by_node, {}, time_of)->first};
    for (const auto& [thread, time] : by_thread) {
      work.time += time;
      if (thread != SampleHistory::any_thread) work.longest = std::max(work.longest, time);
    }
    return work;
  }
};

}  // namespace

void add_sampled_work(profile::Instance& instance, std::span<const SampleHistory::Sample> samples,
                      std::uint32_t name, std::span<const sampler::Node> nodes) {
  std::map<std::uint32_t, SampleUse> uses;
  std::map<std::pair<std::uint32_t, std::uint64_t>, FunctionSamples> functions;
  for (const SampleHistory::Sample& sample : samples) {
    if (sample.node >= nodes.size()) continue;
    const auto [use, is_new] = uses.try_emplace(sample.node);
    if (is_new) use->second = use_of(sample.node, name, nodes);
    const bool is_own = sample.thread == instance.thread || sample.thread == SampleHistory::any_thread;
    if (use->second < (is_own ? SampleUse::own_thread : SampleUse::any_thread)) continue;
    const sampler::Node& node = nodes[sample.node];
    FunctionSamples& function = functions[{node.parent, node.location.bits() - node.function_offset}];
    function.by_node[sample.node] += sample.time;
    function.by_thread[sample.thread] += sample.time;
    instance.sampled += sample.time;
    instance.largest_sample = std::max<profile::Micros>(instance.largest_sample, sample.largest);
  }
  for (const auto& [key, function] : functions) instance.work.push_back(function.sum());
  std::ranges::stable_sort(instance.work, std::greater(), &profile::InstanceWork::time);
  instance.work.resize(std::min(instance.work.size(), most_functions_of_instance));
}

}  // namespace ov::collector
