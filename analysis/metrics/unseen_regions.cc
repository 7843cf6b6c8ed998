#include "analysis/metrics/unseen_regions.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"

namespace ov::analysis {
namespace {

constexpr double least_unseen_pct = 2;

// A worker's stack starts in the runtime. The thread that opens a region enters it by one of these calls.
bool runs_region_body(const CodeTable& code, const PathAttribution& caller) {
  const std::string& name = code.functions[caller.function].name;
  return caller.in_runtime && (caller.starting || name.starts_with("GOMP_parallel") ||
                               name == "__kmpc_fork_call" || name == "__kmp_invoke_microtask");
}

std::string_view why_unseen(const CodeTable& code, const CodeTable::Function& runtime) {
  const profile::Module* const module = runtime.module != none ? &code.modules[runtime.module].file : nullptr;
  const std::string_view file = module != nullptr ? base_name(module->path) : "";
  if (file.starts_with("libnvomp"))
    return "NVHPC's runtime reports regions only if the program is linked with -mp=ompt";
  if (file.starts_with("libgomp"))
    return "libgomp was reached past ovcollect, as from RTLD_DEEPBIND or from code built by GCC before 4.9";
  if (file.starts_with("libomp") || file.starts_with("libiomp"))
    return "the runtime reports to one tool only: unload the other, and unset OMP_TOOL and "
           "OMP_TOOL_LIBRARIES";
  if (module != nullptr &&
      (module->role == ModuleRole::executable || file.find("mp") == std::string_view::npos))
    return "the OpenMP runtime is linked statically: link it as a shared library";
  return "this OpenMP runtime does not report its regions";
}

}  // namespace

std::optional<std::string> unseen_regions_warning(const ProfileAggregate& aggregate) {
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
  const double share = total > 0 ? 100.0 * static_cast<double>(total_unseen) / static_cast<double>(total) : 0;
  if (share < least_unseen_pct) return std::nullopt;
  const auto most = std::ranges::max_element(unseen, {}, [](const auto& each) { return each.second; });
  return fmt::format(
      "{:.0f}% of the CPU time is in OpenMP regions that could not be followed, so their times and waiting, "
      "the serial time and the workers' callers are unknown; {}",
      share, why_unseen(code, code.functions[most->first]));
}

}  // namespace ov::analysis
