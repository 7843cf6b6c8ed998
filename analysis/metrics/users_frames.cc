#include "analysis/steps.h"

namespace ov::analysis {

std::vector<SourceLocation> Inputs::users_frames(std::uint32_t path) const {
  const CodeTable& code = aggregate.code;
  const std::uint32_t first_site = aggregate.attributions[path].users_site;
  std::vector<SourceLocation> frames;
  // A worker's stack doesn't show who opened its region, so the calls in it are not counted by that.
  for (; path != PathSums::root && aggregate.sums.paths[path].key.step != Step::region;
       path = aggregate.sums.paths[path].key.parent) {
    const std::uint32_t number = aggregate.sums.paths[path].key.site;
    if (number == none || aggregate.attributions[path].users_site != number ||
        (frames.empty() && number != first_site))
      continue;
    const profile::Site& site = code.sites[number];
    if (code.functions[site.function].name == "_start") continue;
    const SourceLocation own = location_of(number);
    frames.push_back(own);
    bool is_past_own = std::pair(site.file, site.line) == std::pair(own.file, own.line);
    for (std::uint32_t at = site.inlined; at != none; at = code.inlined_calls[at].parent) {
      const SourceLocation outer{own.function, code.inlined_calls[at].call_file,
                                 code.inlined_calls[at].call_line};
      if (is_past_own) frames.push_back(outer);
      is_past_own = is_past_own || (outer.file == own.file && outer.line == own.line);
    }
  }
  return frames;
}

}  // namespace ov::analysis
