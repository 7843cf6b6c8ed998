#include "analysis/metrics/unseen_regions.h"

#include <algorithm>
#include <map>

#include "analysis/thresholds.h"
#include "base/text.h"

namespace ov::analysis {
namespace {

using UnseenCause = warning::UnseenOpenMpRegions::Cause;

// A worker's stack starts in the runtime. The thread that opens a region enters it by one of these calls.
bool runs_region_body(const CodeTable& code, const PathAttribution& caller) {
  const std::string& name = code.functions[caller.function].name;
  return caller.in_runtime && (caller.starting || name.starts_with("GOMP_parallel") ||
                               name == "__kmpc_fork_call" || name == "__kmp_invoke_microtask");
}

UnseenCause why_unseen(const CodeTable& code, const CodeTable::Function& runtime) {
  const profile::Module* const module = runtime.module != none ? &code.modules[runtime.module].file : nullptr;
  const std::string_view file = module != nullptr ? base_name(module->path) : "";
  if (file.starts_with("libnvomp")) return UnseenCause::nvhpc_without_ompt;
  if (file.starts_with("libgomp")) return UnseenCause::libgomp_bypassed;
  if (file.starts_with("libomp") || file.starts_with("libiomp")) return UnseenCause::other_tool;
  if (module != nullptr &&
      (module->role == ModuleRole::executable || file.find("mp") == std::string_view::npos))
    return UnseenCause::static_runtime;
  return UnseenCause::no_tools;
}

}  // namespace

std::optional<warning::UnseenOpenMpRegions> find_unseen_regions(const ProfileAggregate& aggregate) {
  const CodeTable& code = aggregate.code;
  // For each path inside such a region, the runtime's function that entered it. Parents come first.
  std::vector<std::uint32_t> entered_from(aggregate.attributions.size(), none);
  std::map<std::uint32_t, Micros> unseen;
  Micros total = 0, total_unseen = 0;
  for (std::size_t i = 0; i < aggregate.attributions.size(); ++i) {
    const Micros cpu = aggregate.sums.time(i, Clock::cpu);
    total += cpu;
    const std::uint32_t parent = aggregate.sums.paths[i].key.parent;
    const PathAttribution& path = aggregate.attributions[i];
    if (parent >= i || path.region != none) continue;
    entered_from[i] = entered_from[parent];
    if (entered_from[i] == none && !path.in_runtime && path.complete &&
        runs_region_body(code, aggregate.attributions[parent]))
      entered_from[i] = aggregate.attributions[parent].function;
    if (entered_from[i] == none) continue;
    unseen[entered_from[i]] += cpu;
    total_unseen += cpu;
  }
  if (total_unseen == 0 || !reaches(total_unseen, threshold::warned_unseen_regions, total))
    return std::nullopt;
  const auto most = std::ranges::max_element(unseen, {}, [](const auto& each) { return each.second; });
  return warning::UnseenOpenMpRegions{percent(total_unseen, total),
                                      why_unseen(code, code.functions[most->first])};
}

}  // namespace ov::analysis
