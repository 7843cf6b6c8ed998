// The lowest and highest line among a loop's instructions make a poor range: inlined callees bring their own
// files, and register moves carry the line of a declaration far above. So the loop is first placed in one
// frame, the one whose branches control it, and code inlined below that frame counts as the line that calls
// it. The range then starts at the controlling branch, which has the line of the `for` or `do`, unless the
// body lies above that.
#include "symbols/loop_summary.h"

#include <algorithm>
#include <numeric>

#include "base/source_paths.h"

namespace ov::symbols {
namespace {

// A line is a stray if more than `gap` lines part it from the rest, and its instructions are under one in
// `share`.
struct StrayRule {
  std::uint32_t gap;
  std::uint64_t share;
};
constexpr StrayRule of_own_line{.gap = 8, .share = 3};
constexpr StrayRule of_whole_loop{.gap = 50, .share = 25};

template <class Iterator>
std::uint64_t instruction_count(Iterator first, Iterator last) {
  return std::accumulate(first, last, std::uint64_t{0},
                         [](std::uint64_t sum, const auto& line) { return sum + line.second; });
}

}  // namespace

LoopSummaries::LoopSummaries(const ControlFlow& flow, InlineTree* inlines)
    : flow_(flow), inlines_(inlines), own_blocks_(flow.forest().loops.size()) {
  const std::vector<std::uint32_t>& innermost = flow.forest().innermost;
  for (std::uint32_t node = 0; node < innermost.size(); ++node) {
    if (flow.block(node).empty()) continue;
    if (innermost[node] != none) own_blocks_[innermost[node]].push_back(node);
    if (const Instruction& last = flow.block(node).back(); inlines != nullptr && last.flow == Flow::leave) {
      const SourceLine location = inlines->line_in(none, last.address);
      if (location.line > closing_brace_.line) closing_brace_ = location;
    }
  }
}

LoopSummary LoopSummaries::of(std::uint32_t loop) {
  LoopSummary summary;
  std::map<std::uint32_t, std::uint32_t> widths;
  for (const std::uint32_t node : own_blocks_[loop]) {
    for (const Instruction& instruction : flow_.block(node)) {
      if (!instruction.arithmetic) continue;
      ++(instruction.vector_bits == 0 ? summary.scalar_instructions : summary.vector_instructions);
      if (instruction.vector_bits != 0) ++widths[instruction.vector_bits];
    }
  }
  std::uint32_t most = 0;
  for (const auto& [bits, count] : widths) {
    if (count >= most) summary.vector_bits = bits;
    most = std::max(most, count);
  }
  if (inlines_ != nullptr) find_lines(loop, summary);
  return summary;
}

std::vector<Address> LoopSummaries::addresses(std::uint32_t first_loop, std::uint32_t end_loop) const {
  std::vector<Address> result;
  for (std::uint32_t loop = first_loop; loop < end_loop; ++loop) {
    for (const std::uint32_t node : own_blocks_[loop]) {
      for (const Instruction& instruction : flow_.block(node)) {
        if (instruction.flow != Flow::padding) result.push_back(instruction.address);
      }
    }
  }
  return result;
}

// The branches that leave the loop. For an endless one, the jumps that repeat it.
std::vector<Address> LoopSummaries::controlling_branches(std::uint32_t loop) const {
  const LoopForest& forest = flow_.forest();
  std::vector<Address> exits;
  std::vector<Address> latches;
  for (const std::uint32_t node : own_blocks_[loop]) {
    const Address last = flow_.block(node).back().address;
    for (const std::uint32_t successor : flow_.graph()[node]) {
      if (!forest.contains(loop, successor)) exits.push_back(last);
      if (successor == forest.loops[loop].header) latches.push_back(last);
    }
  }
  if (exits.empty() && latches.empty()) return {flow_.header_address(loop)};
  return exits.empty() ? latches : exits;
}

std::uint32_t LoopSummaries::source_frame(const std::vector<Address>& branches,
                                          const std::vector<Address>& body) {
  std::uint32_t frame = inlines_->frame_at(branches.front());
  for (const Address branch : branches) frame = inlines_->common_frame(frame, inlines_->frame_at(branch));

  // The condition may be an inlined call, such as an iterator's comparison, which holds little of the body.
  const auto holds_body = [&](std::uint32_t outer) {
    const auto inside = [&](Address address) {
      return inlines_->encloses(outer, inlines_->frame_at(address));
    };
    return 2 * static_cast<std::size_t>(std::ranges::count_if(body, inside)) > body.size();
  };
  while (frame != none && !holds_body(frame)) frame = inlines_->parent(frame);
  return frame;
}

// The loop of std::accumulate is known to its user as the line that calls it.
std::optional<SourceLine> LoopSummaries::call_into_system_header(std::uint32_t frame, SourceLine control) {
  if (control.file == nullptr || !is_system_header(*control.file)) return std::nullopt;
  for (; frame != none; frame = inlines_->parent(frame)) {
    const SourceLine call = inlines_->call_site(frame);
    if (call.file != nullptr && !is_system_header(*call.file)) return call;
  }
  return std::nullopt;
}

SourceLine LoopSummaries::first_known_line(std::uint32_t frame, const std::vector<Address>& branches,
                                           const std::vector<Address>& body) {
  for (const std::vector<Address>* addresses : {&branches, &body}) {
    for (const Address address : *addresses) {
      if (const SourceLine location = inlines_->line_in(frame, address); location.file != nullptr)
        return location;
    }
  }
  return {};
}

LoopSummaries::LineCounts LoopSummaries::body_lines(std::uint32_t loop, std::uint32_t frame,
                                                    const std::string* file,
                                                    const std::vector<Address>& body) {
  const std::uint32_t end = flow_.forest().loops[loop].end;
  LineCounts lines;
  for (const Address address : body) {
    const SourceLine location = inlines_->line_in(frame, address);
    // Code with no line of its own gets that of whatever precedes it, or of the function's closing brace.
    const std::uint32_t origin = location.since == 0 ? loop : flow_.loop_at(location.since);
    const bool closes = location.file == closing_brace_.file && location.line == closing_brace_.line;
    if (location.file == file && loop <= origin && origin < end && !closes) ++lines[location.line];
  }
  return lines;
}

const LoopSummaries::LineCounts& LoopSummaries::function_lines(std::uint32_t frame, const std::string* file) {
  const auto [lines, is_new] = function_lines_.try_emplace({frame, file});
  for (std::uint32_t node = 0; is_new && node < flow_.graph().size(); ++node) {
    for (const Instruction& instruction : flow_.block(node)) {
      const SourceLine location = inlines_->line_in(frame, instruction.address);
      if (location.file == file) ++lines->second[location.line];
    }
  }
  return lines->second;
}

// An optimiser moves odd instructions between distant loops. Such a line lies well apart from the rest, at
// either end, and has most of its code elsewhere.
void LoopSummaries::drop_strays(std::uint32_t frame, const std::string* file, LineCounts& lines) {
  const auto is_minor = [&](const auto& line) {
    return line.second * of_own_line.share < function_lines(frame, file).at(line.first);
  };
  const auto is_gap = [](const auto& a, const auto& b) {
    return std::max(a.first, b.first) - std::min(a.first, b.first) > of_own_line.gap;
  };
  // The last line to keep, going from `first` towards `last`.
  const auto last_kept = [&](auto first, auto last) {
    auto gap = std::adjacent_find(first, last, is_gap);
    while (gap != last && !std::all_of(std::next(gap), last, is_minor))
      gap = std::adjacent_find(std::next(gap), last, is_gap);
    return (gap == last ? std::prev(last) : gap)->first;
  };
  // In a long loop, a far line with little code is one too, even if it has no more elsewhere.
  const std::uint64_t total = instruction_count(lines.begin(), lines.end());
  while (lines.size() > 1 && lines.rbegin()->second * of_whole_loop.share < total &&
         lines.rbegin()->first - std::next(lines.rbegin())->first > of_whole_loop.gap) {
    lines.erase(std::prev(lines.end()));
  }
  const auto heaviest = std::ranges::max_element(lines, {}, [](const auto& line) { return line.second; });
  lines.erase(lines.upper_bound(last_kept(heaviest, lines.end())), lines.end());
  lines.erase(lines.begin(), lines.find(last_kept(std::reverse_iterator(std::next(heaviest)), lines.rend())));
}

void LoopSummaries::find_lines(std::uint32_t loop, LoopSummary& summary) {
  const std::uint32_t end = flow_.forest().loops[loop].end;
  const std::vector<Address> body = addresses(loop, end);
  const std::vector<Address> branches = controlling_branches(loop);
  const std::uint32_t frame = source_frame(branches, body);
  const SourceLine known = first_known_line(frame, branches, body);
  if (known.file == nullptr) return;
  const std::optional<SourceLine> call = call_into_system_header(frame, known);
  summary.file = call.value_or(known).file;
  summary.first_line = summary.last_line = call.value_or(known).line;
  if (call) return;

  LineCounts lines = body_lines(loop, frame, known.file, body);
  std::set<std::uint32_t> controls;
  for (std::uint32_t each = loop; each < end; ++each) {
    for (const Address branch : controlling_branches(each)) {
      const SourceLine location = inlines_->line_in(frame, branch);
      if (location.file != known.file) continue;
      controls.insert(location.line);
      lines.try_emplace(location.line, 1);
    }
  }
  if (lines.empty()) return;
  drop_strays(frame, known.file, lines);
  summary.first_line = lines.begin()->first;
  summary.last_line = lines.rbegin()->first;

  const auto control = controls.lower_bound(summary.first_line);
  if (control == controls.end()) return;
  const std::uint64_t above = instruction_count(lines.begin(), lines.lower_bound(*control));
  if (3 * above < instruction_count(lines.begin(), lines.end())) summary.first_line = *control;
}

}  // namespace ov::symbols
