// The call tree as the page has it. A tree too large for the file loses its smallest nodes, whose time goes
// to a "[small calls]" node under the nearest ancestor that stays, so that every total stays what it was.
#pragma once

#include "report/html/parts.h"

namespace ov::report::html {

class CallTree {
 public:
  static constexpr std::size_t most_nodes = 40'000;

  CallTree(const analysis::Tree& tree, Omissions& omissions);

  std::size_t size() const { return nodes_.size(); }
  // The node here that has the time of one of the whole tree's.
  std::uint32_t position_of(std::size_t node) const { return positions_[node]; }

  // Each fills the open object.
  void write_nodes(JsonWriter& json, const analysis::Model& model) const;
  void write_profiles(JsonWriter& json, const auto& lanes_or_slices) const {
    write_objects(json, "profiles", lanes_or_slices,
                  [&](const auto& each) { write_profile(json, each.profile); });
  }

 private:
  struct Node {
    std::uint32_t parent = analysis::none;  // It comes before its children.
    std::uint32_t frame = 0;
    std::uint8_t category = 0;
    analysis::Micros self = 0;
  };

  void write_profile(JsonWriter& json, const std::vector<analysis::NodeTime>& profile) const;

  std::vector<analysis::Frame> frames_;
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> positions_;
};

// Rounds a time that is only drawn, or shown to three digits. Digits that are noise don't compress.
analysis::Micros four_digits(analysis::Micros time);

}  // namespace ov::report::html
