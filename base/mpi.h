// How MPI calls and rounds are classified. The process that counts them, the files and the analysis all use
// these classes, so their values are part of the file format.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace ov::mpi {

// What a call's time can consist of.
enum class Pattern : std::uint8_t {
  local,           // It waits for no rank's work: file access, or freeing a handle.
  post,            // It starts a transfer and returns, as MPI_Isend and MPI_Put do.
  point_to_point,  // It completes messages between two ranks.
  collective,      // It completes an operation of a group, or synchronises a window.
  failed_poll,     // A test or probe that found nothing.
};

// The least power of two that is at least `amount`, as its exponent plus 1. Class 0 holds only 0.
constexpr std::uint8_t class_of(std::uint64_t amount) {
  return amount == 0 ? 0 : std::min<int>(std::bit_width(amount - 1) + 1, 63);
}
constexpr std::uint64_t largest_of_class(std::uint8_t number) {
  return number == 0 ? 0 : std::uint64_t{1} << (std::min<int>(number, 63) - 1);
}

// The calls from one site that fall in the same classes share a row of counters.
struct CallClass {
  std::uint8_t size = 0;      // Of the call's own message, in bytes.
  std::uint8_t load = 0;      // Of the bytes that must move before it can return.
  std::uint8_t batch = 0;     // Of the number of messages that make up the load.
  std::uint8_t group = 0;     // Of the number of ranks, in a collective.
  std::uint8_t duration = 0;  // In microseconds, rounded down.
  Pattern pattern = Pattern::local;
  std::uint8_t is_sized = 0;  // 0 where the library's binary interface is unknown, and so are all bytes.

  constexpr std::uint64_t bits() const {
    return std::uint64_t{size} << 26 | load << 20 | std::min<int>(batch, 31) << 15 |
           std::min<int>(group, 31) << 10 | duration << 4 | static_cast<int>(pattern) << 1 | is_sized;
  }
  bool operator==(const CallClass&) const = default;
};

// A round is a stretch of a thread's own work, and the run of synchronising calls that follows: its exchange.
// Ranks that synchronise have rounds of the same length, so rounds are compared within classes of length.
inline constexpr int round_classes_per_doubling = 4;
inline constexpr std::uint64_t shortest_round_ns = 1024;

constexpr std::uint8_t round_class_of(std::uint64_t nanos) {
  nanos = std::max(nanos, shortest_round_ns);
  const int doublings = std::bit_width(nanos) - 11;
  return doublings * round_classes_per_doubling + (nanos >> (doublings + 8) & 3);
}

// The times of a round are counted in this many nanoseconds, which is about a thousandth of its length. Sums
// of their squares then stay small.
constexpr std::uint64_t round_unit(std::uint8_t round_class) {
  return std::uint64_t{1} << round_class / round_classes_per_doubling;
}
inline constexpr std::uint64_t longest_round_in_units = 2048;

// That of a round in the middle of its class.
constexpr double round_length_in_units(std::uint8_t round_class) {
  return shortest_round_ns *
         (1 + (round_class % round_classes_per_doubling + 0.5) / round_classes_per_doubling);
}

}  // namespace ov::mpi
