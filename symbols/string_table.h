#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace ov::symbols {

// Numbers strings in the order in which they first come.
class StringTable {
 public:
  std::uint32_t add(const std::string& text) {
    const auto [entry, is_new] = numbers_.try_emplace(text, strings_.size());
    if (is_new) strings_.push_back(text);
    return entry->second;
  }
  const std::vector<std::string>& strings() const { return strings_; }

 private:
  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::vector<std::string> strings_;
};

}  // namespace ov::symbols
