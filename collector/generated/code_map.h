// The names that a run-time system has published for the code that it generated, by address.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace ov::collector {

struct GeneratedFunction {
  std::uint64_t size = 0;
  std::string symbol;
  std::string file;                              // Empty if unknown.
  std::map<std::uint64_t, std::uint32_t> lines;  // By the offset at which each starts.
};

class CodeMap {
 public:
  using Entry = std::pair<const std::uint64_t, GeneratedFunction>;

  // Newer code replaces all that it overlaps.
  void add(std::uint64_t address, GeneratedFunction function) {
    if (function.size == 0 || function.symbol.empty() || address + function.size < address) return;
    if (const Entry* const before = at(address)) functions_.erase(std::uint64_t{before->first});
    functions_.erase(functions_.lower_bound(address), functions_.lower_bound(address + function.size));
    functions_.emplace(address, std::move(function));
  }

  void move(std::uint64_t from, std::uint64_t to) {
    if (auto moved = functions_.extract(from)) add(to, std::move(moved.mapped()));
  }

  // Null if no function covers the address.
  const Entry* at(std::uint64_t address) const {
    const auto after = functions_.upper_bound(address);
    if (after == functions_.begin()) return nullptr;
    const Entry& entry = *std::prev(after);
    return address - entry.first < entry.second.size ? &entry : nullptr;
  }

 private:
  std::map<std::uint64_t, GeneratedFunction> functions_;
};

}  // namespace ov::collector
