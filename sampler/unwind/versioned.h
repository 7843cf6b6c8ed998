#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>

namespace ov::sampler {

// A value that any thread may read or replace, and that makes none of them wait: a sequence lock whose users
// give up instead of retrying. Lives in zeroed memory.
template <class Value>
class Versioned {
 public:
  // Odd while the value is being replaced. 0 until it has been stored.
  std::uint32_t version() const { return version_.load(std::memory_order_acquire); }

  // Returns the version that was read, or 0 if there is no value or it changed meanwhile.
  std::uint32_t load(Value& value) const {
    const std::uint32_t before = version();
    for (std::size_t i = 0; i < word_count; ++i) {
      const std::uint64_t word = words_[i].load(std::memory_order_acquire);
      __builtin_memcpy(reinterpret_cast<char*>(&value) + i * 8, &word, 8);
    }
    return before % 2 == 0 && version_.load(std::memory_order_relaxed) == before ? before : 0;
  }

  // Replaces the value that has version `old`. Returns the new version, or 0 if another thread came first.
  std::uint32_t replace(std::uint32_t old, const Value& value) {
    if (old % 2 != 0 || !version_.compare_exchange_strong(old, old + 1, std::memory_order_acquire)) return 0;
    for (std::size_t i = 0; i < word_count; ++i) {
      std::uint64_t word = 0;
      __builtin_memcpy(&word, reinterpret_cast<const char*>(&value) + i * 8, 8);
      words_[i].store(word, std::memory_order_release);
    }
    version_.store(old + 2, std::memory_order_release);
    return old + 2;
  }
  std::uint32_t store(const Value& value) { return replace(version(), value); }

 private:
  static_assert(std::is_trivially_copyable_v<Value> && sizeof(Value) % 8 == 0);
  static constexpr std::size_t word_count = sizeof(Value) / 8;

  std::atomic<std::uint32_t> version_;
  std::atomic<std::uint64_t> words_[word_count];
};

}  // namespace ov::sampler
