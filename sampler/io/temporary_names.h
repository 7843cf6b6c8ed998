// The names that mkstemp and its relatives have made up. Their random part folds as a number does, also in
// later calls on the path.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

namespace ov::sampler::io {

// Starts as zeroed memory. Any thread or handler may use it.
class TemporaryNames {
 public:
  // `name` has no folder. Its random part is followed by `suffix_length` characters.
  void add(std::string_view name, std::size_t suffix_length);
  // Overwrites the random part of each such name in a path with one *. Returns the new length.
  std::size_t fold(char* path, std::size_t length) const;

 private:
  static constexpr std::size_t random_length = 6;
  static constexpr std::uint32_t set_count = 1024, ways = 4;
  static constexpr std::uint32_t suffix_mask = 0xff;

  std::atomic<bool> has_any_;
  // Each has a part of the name's hash, above the length of its suffix. In a full set the last gives way, so
  // a folder outlasts the many files that are made in it.
  std::atomic<std::uint32_t> sets_[set_count][ways];
};

}  // namespace ov::sampler::io
