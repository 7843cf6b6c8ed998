#pragma once

#include "symbols/control_flow.h"
#include "symbols/inline_tree.h"

namespace ov::symbols {

struct LoopSummary {
  const std::string* file = nullptr;
  std::uint32_t first_line = 0;
  std::uint32_t last_line = 0;
  // Floating-point arithmetic outside nested loops.
  std::uint32_t scalar_instructions = 0;
  std::uint32_t vector_instructions = 0;
  std::uint32_t vector_bits = 0;
};

// Describes the loops of one function as its author would see them.
class LoopSummaries {
 public:
  // `inlines` is null without debug information.
  LoopSummaries(const ControlFlow& flow, InlineTree* inlines);

  LoopSummary of(std::uint32_t loop);

 private:
  using LineCounts = std::map<std::uint32_t, std::uint32_t>;  // The instructions on each line.

  std::vector<Address> addresses(std::uint32_t first_loop, std::uint32_t end_loop) const;
  std::vector<Address> controlling_branches(std::uint32_t loop) const;
  std::uint32_t source_frame(const std::vector<Address>& branches, const std::vector<Address>& body);
  SourceLine first_known_line(std::uint32_t frame, const std::vector<Address>& branches,
                              const std::vector<Address>& body);
  LineCounts body_lines(std::uint32_t loop, std::uint32_t frame, const std::string* file,
                        const std::vector<Address>& body);
  const LineCounts& function_lines(std::uint32_t frame, const std::string* file);
  void drop_strays(std::uint32_t frame, const std::string* file, LineCounts& lines);
  std::optional<SourceLine> call_into_system_header(std::uint32_t frame, SourceLine control);
  void find_lines(std::uint32_t loop, LoopSummary& summary);

  const ControlFlow& flow_;
  InlineTree* inlines_;
  Graph own_blocks_;  // For each loop, those outside its nested loops.
  SourceLine closing_brace_;
  std::map<std::pair<std::uint32_t, const std::string*>, LineCounts> function_lines_;
};

}  // namespace ov::symbols
