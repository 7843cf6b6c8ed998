#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace ov::symbols {

using Address = std::uint64_t;
using Bytes = std::span<const std::uint8_t>;

struct Range {
  Address start = 0;
  Address end = 0;

  bool contains(Address address) const { return start <= address && address < end; }
  std::uint64_t size() const { return end - start; }
  bool operator==(const Range&) const = default;
};

// The part of [offset, offset + size) that exists.
inline Bytes slice(Bytes bytes, std::uint64_t offset, std::uint64_t size = UINT64_MAX) {
  if (offset > bytes.size()) return {};
  return bytes.subspan(offset, size < bytes.size() - offset ? size : bytes.size() - offset);
}

// The value at an offset, or zero past the end.
template <class T>
T load(Bytes bytes, std::uint64_t offset = 0) {
  T value{};
  if (const Bytes part = slice(bytes, offset, sizeof value); part.size() == sizeof value) {
    std::memcpy(&value, part.data(), sizeof value);
  }
  return value;
}

// A binary search of an ordered table: how many of its rows come before the first for which `holds` is false.
template <class Predicate>
std::size_t count_leading(std::size_t rows, Predicate holds) {
  std::size_t low = 0;
  for (std::size_t high = rows; low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (holds(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// The low `bits` bits as a signed number, in the wrapping arithmetic of addresses.
inline std::uint64_t sign_extend(std::uint64_t value, unsigned bits) {
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits));
}

}  // namespace ov::symbols
