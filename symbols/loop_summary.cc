// The lowest and highest line among a loop's instructions make a poor range: inlined callees bring their own
// files, and register moves carry the line of a declaration far above. So the loop is first placed in one
// frame, the one whose branches control it, and code inlined below that frame counts as the line that calls
// it. The range then starts at the controlling branch, which has the line of the `for` or `do`, unless the
// body lies above that.
#include "symbols/loop_summary.h"

#include <algorithm>

namespace ov::symbols {
namespace {

bool is_system_header(const std::string& path) {
  return path.starts_with("/usr/include/") || path.find("/include/c++/") != std::string::npos ||
         path.find("/lib/gcc/") != std::string::npos || path.find("/lib/clang/") != std::string::npos;
}

}  // namespace

LoopSummaries::LoopSummaries(const ControlFlow& flow, InlineTree* inlines)
    : flow_(flow), inlines_(inlines), own_blocks_(flow.forest().loops.size()) {
  const std::vector<std::uint32_t>& innermost = flow.forest().innermost;
  for (std::uint32_t node = 0; node < innermost.size(); ++node) {
    if (flow.block(node).empty()) continue;
    if (innermost[node] != none) own_blocks_[innermost[node]].push_back(node);
    if (const Instruction& last = flow.block(node).back(); inlines != nullptr && last.flow == Flow::leave) {
      const SourceLine place = inlines->line_in(none, last.address);
      if (place.line > closing_brace_.line) closing_brace_ = place;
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

std::vector<SourceLine> LoopSummaries::body_lines(std::uint32_t loop, std::uint32_t frame,
                                                  const std::vector<Address>& body) {
  const std::uint32_t end = flow_.forest().loops[loop].end;
  std::vector<SourceLine> lines;
  for (const Address address : body) {
    const SourceLine place = inlines_->line_in(frame, address);
    // Code with no line of its own gets that of whatever precedes it, or of the function's closing brace.
    const std::uint32_t origin = place.since == 0 ? loop : flow_.loop_at(place.since);
    const bool closes = place.file == closing_brace_.file && place.line == closing_brace_.line;
    if (place.file != nullptr && loop <= origin && origin < end && !closes) lines.push_back(place);
  }
  return lines;
}

void LoopSummaries::find_lines(std::uint32_t loop, LoopSummary& summary) {
  const std::vector<Address> body = addresses(loop, flow_.forest().loops[loop].end);
  std::vector<Address> branches = controlling_branches(loop);
  if (branches.empty()) branches.push_back(flow_.header_address(loop));
  const std::uint32_t frame = source_frame(branches, body);

  SourceLine control;
  for (const Address branch : branches) {
    const SourceLine place = inlines_->line_in(frame, branch);
    if (control.file == nullptr || (place.file == control.file && place.line < control.line)) control = place;
  }
  const std::optional<SourceLine> call = call_into_system_header(frame, control);
  if (call) control = *call;
  std::vector<SourceLine> lines = call ? std::vector<SourceLine>() : body_lines(loop, frame, body);
  if (control.file != nullptr) lines.push_back(control);
  if (lines.empty()) return;

  // A body can #include other files.
  summary.file = control.file != nullptr ? control.file : lines[lines.size() / 2].file;
  std::erase_if(lines, [&](const SourceLine& place) { return place.file != summary.file; });
  std::ranges::sort(lines, {}, &SourceLine::line);
  const std::size_t above =
      std::ranges::lower_bound(lines, control.line, {}, &SourceLine::line) - lines.begin();
  const bool tested_at_top = control.file != nullptr && 3 * above < lines.size();
  summary.first_line = tested_at_top ? control.line : lines.front().line;
  summary.last_line = lines.back().line;
}

}  // namespace ov::symbols
