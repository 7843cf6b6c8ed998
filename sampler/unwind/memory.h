// Reads memory that may not be there. Every address that the unwinder follows comes from a table or a stack,
// which can be false, and a library can be unloaded or its file truncated at any moment. So the kernel makes
// the copies, and a bad address is an error rather than a fault.
#pragma once

#include <cstdint>

namespace ov::sampler {

// Keeps the last chunk that it copied, since reads come in runs.
class MemoryReader {
 public:
  bool read_byte(std::uint64_t address, std::uint8_t& byte) {
    if (address - start_ >= size_ && !fetch(address)) return false;
    byte = chunk_[address - start_];
    return true;
  }

  template <class Value>
  bool read(std::uint64_t address, Value& value) {
    if (address - start_ < size_ && address - start_ + sizeof value <= size_) {
      __builtin_memcpy(&value, chunk_ + (address - start_), sizeof value);
      return true;
    }
    auto* const bytes = reinterpret_cast<std::uint8_t*>(&value);
    for (std::uint64_t i = 0; i < sizeof value; ++i) {
      if (!read_byte(address + i, bytes[i])) return false;
    }
    return true;
  }

  // How many system calls it has made. They are most of what reading costs.
  std::uint32_t fetches() const { return fetches_; }

 private:
  static constexpr std::uint64_t chunk_size = 2048;  // An aligned chunk lies in one page.

  bool fetch(std::uint64_t address);

  std::uint64_t start_ = 0;
  std::uint32_t size_ = 0;
  std::uint32_t fetches_ = 0;
  std::uint8_t chunk_[chunk_size];
};

// Reads DWARF's number formats from a range of memory. After a read that fails or passes the end, all reads
// give 0 and `failed` is true, so a parser needs to check only once.
class ByteCursor {
 public:
  ByteCursor(MemoryReader& memory, std::uint64_t at, std::uint64_t end)
      : memory_(memory), at_(at), end_(end) {}

  std::uint64_t at() const { return at_; }
  std::uint64_t end() const { return end_; }
  bool failed() const { return failed_; }
  bool has_more() const { return !failed_ && at_ < end_; }
  void fail() { failed_ = true; }
  void set_end(std::uint64_t end) { end_ = end; }
  void skip(std::uint64_t size) {
    if (at_ > end_ || size > end_ - at_) fail();
    at_ += size;
  }

  template <class Value>
  Value take() {
    Value value{};
    const std::uint64_t from = at_;
    skip(sizeof value);
    if (failed_ || !memory_.read(from, value)) fail();
    return failed_ ? Value{} : value;
  }
  std::uint8_t byte() { return take<std::uint8_t>(); }
  std::uint64_t unsigned_number() { return take_leb128(*this, false); }
  std::int64_t signed_number() { return static_cast<std::int64_t>(take_leb128(*this, true)); }

  // Decodes a LEB128 number from anything that has `byte()`.
  template <class Source>
  static std::uint64_t take_leb128(Source& source, bool is_signed) {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint8_t next = source.byte();
      value |= std::uint64_t{next & 0x7fU} << shift;
      if (next >= 0x80) continue;
      if (is_signed && next >= 0x40 && shift + 7 < 64) value |= ~std::uint64_t{0} << (shift + 7);
      break;
    }
    return value;
  }

 private:
  MemoryReader& memory_;
  std::uint64_t at_, end_;
  bool failed_ = false;
};

}  // namespace ov::sampler
