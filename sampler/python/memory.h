// Reading the interpreter's memory without a fault, and mostly without a system call.
//
// A system call from the handler takes longer than all the rest of a sample, so there are three ways to read:
//
//   direct   The caller has shown that the object is alive, and no other thread can free it.
//   probed   The address may be stale, but no other thread can free a Python object now, since this one holds
//            the GIL. The kernel is asked once for each page whether it is there.
//   copied   Another thread may free anything at any moment, by shutting the interpreter down. The kernel
//            copies. One call fetches all that the last walk read, which is mostly what this one needs.
#pragma once

#include <sys/uio.h>

#include <cstdint>
#include <cstring>

namespace ov::sampler::python {

// Whether the caller has shown that an address is that of a live object.
enum class Known : bool { no, alive };

template <class Value>
Value load(const char* bytes, std::size_t offset) {
  Value value;
  __builtin_memcpy(&value, bytes + offset, sizeof value);
  return value;
}

inline std::uint64_t load_word(const char* bytes, std::size_t offset) {
  return load<std::uint64_t>(bytes, offset);
}

// Lives in zeroed memory.
class Memory {
 public:
  static constexpr std::size_t longest_view = 1024;

  // Starts a walk. A thread that `never_copies` needs no exact list of what it has read.
  void begin(bool must_copy, bool never_copies);
  bool never_copies() const { return never_copies_; }

  // Null if the bytes are not there. The result is good until the next call.
  const char* view(std::uint64_t address, std::size_t size, Known known) {
    note(address, size);
    if (known == Known::alive && !must_copy_) return reinterpret_cast<const char*>(address);
    return view_checked(address, size);
  }

  void note(std::uint64_t address, std::size_t size) {
    if (wanted_count_ < max_pieces) wanted_[wanted_count_++] = {reinterpret_cast<void*>(address), size};
  }
  // Starts to fetch what the last walk read.
  void prefetch() const;

  // An estimate of the time that this walk has spent in the kernel, in nanoseconds.
  std::uint64_t kernel_cost() const { return system_calls_ * 1'000; }

 private:
  static constexpr std::uint32_t max_pieces = 320;
  static constexpr std::uint32_t remembered_pages = 8;

  struct Held {
    std::uint64_t address;
    std::uint32_t size, offset;
  };

  const char* view_checked(std::uint64_t address, std::size_t size);
  bool probe(std::uint64_t address);
  const char* copy(std::uint64_t address, std::size_t size);
  void gather();

  bool must_copy_, never_copies_;
  std::uint32_t wanted_count_, system_calls_;
  std::uint32_t page_count_;
  std::uint64_t pages_[remembered_pages];
  iovec wanted_[max_pieces];

  std::uint32_t held_count_, next_held_;
  Held held_[max_pieces];
  alignas(8) char single_[longest_view];
  alignas(8) char gathered_[32 * 1024];
};

}  // namespace ov::sampler::python
