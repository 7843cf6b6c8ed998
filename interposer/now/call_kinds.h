// How each wrapped function of libc's can block, which decides whether its call path is worth unwinding.
#pragma once

#include <array>
#include <bit>
#include <cstdio>

#include "interposer/hooks.h"
#include "sampler/segment.h"

namespace ov::interposer {

// Four bytes, so that it fits in one word with half of an address.
struct Blocking {
  enum class Kind : std::uint8_t {
    seldom,  // Such as open and close.
    wait,    // That is its purpose.
    mutex,   // The same, and its first argument is a pthread_mutex_t.
    // These two take a descriptor first.
    read,
    write,
    stream_read,
    stream_write,
  };
  // How its arguments give the bytes that it moves.
  enum class Size : std::uint8_t { one, line, third, second_times_third, unknown };

  // Of the function itself, or empty.
  const char* name() const {
    return hook < static_cast<int>(Hook::count) ? name_of(static_cast<Hook>(hook)) : "";
  }

  const FILE* stream(const std::array<std::uint64_t, 4>& arguments) const {
    return stream_at < arguments.size() ? reinterpret_cast<const FILE*>(arguments[stream_at]) : stdout;
  }
  std::uint64_t bytes(const std::array<std::uint64_t, 4>& arguments) const {
    constexpr std::uint64_t usual_line = 256;
    if (size == Size::second_times_third) return arguments[1] * arguments[2];
    if (size == Size::third) return arguments[2];
    return size == Size::one ? 1 : size == Size::line ? usual_line : ~std::uint64_t{0};
  }

  Kind kind = Kind::seldom;
  Size size = Size::unknown;
  std::uint8_t stream_at = 0;  // Which argument is the stream. 4 for stdout.
  std::uint8_t hook = 0;
};

// Wrappers know their function only by its address, so what has been found for one is remembered. An entry
// holds the low half of the address, which no two functions of one library share, and a Blocking.
inline constexpr std::size_t known_blocking_size = 512;
inline constinit std::atomic<std::uint64_t> known_blocking[known_blocking_size]{};

inline std::size_t first_slot_of(std::uint64_t function) {
  return (sampler::mix(function) >> 32) % known_blocking_size;
}

// For a function that is new, or whose first slot another has taken.
Blocking find_blocking(std::uint64_t function);

[[gnu::always_inline]] inline Blocking blocking_of(std::uint64_t function) {
  const std::uint64_t known = known_blocking[first_slot_of(function)].load(std::memory_order_relaxed);
  if (static_cast<std::uint32_t>(known) != static_cast<std::uint32_t>(function)) [[unlikely]]
    return find_blocking(function);
  return std::bit_cast<Blocking>(static_cast<std::uint32_t>(known >> 32));
}

}  // namespace ov::interposer
