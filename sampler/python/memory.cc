#include "sampler/python/memory.h"

#include "sampler/system.h"

namespace ov::sampler::python {

void Memory::begin(bool must_copy, bool never_copies) {
  never_copies_ = never_copies;
  must_copy_ = must_copy;
  system_calls_ = page_count_ = 0;
  if (must_copy) gather();
  wanted_count_ = 0;
}

void Memory::prefetch() const {
  for (std::uint32_t index = 0; index < wanted_count_; ++index) {
    const char* const start = static_cast<const char*>(wanted_[index].iov_base);
    __builtin_prefetch(start);
    __builtin_prefetch(start + wanted_[index].iov_len - 1);
  }
}

const char* Memory::view_checked(std::uint64_t address, std::size_t size) {
  const char* bytes = nullptr;
  if (address % 8 == 0 && size <= longest_view) {
    if (must_copy_) {
      bytes = copy(address, size);
    } else if (probe(address) && probe(address + size - 1)) {
      bytes = reinterpret_cast<const char*>(address);
    }
  }
  // A piece that is not there would end the next gather early.
  if (bytes == nullptr && wanted_count_ > 0) --wanted_count_;
  return bytes;
}

bool Memory::probe(std::uint64_t address) {
  const std::uint64_t page = address & ~std::uint64_t{4095};
  for (std::uint32_t index = 0; index < std::min(page_count_, remembered_pages); ++index) {
    if (pages_[index] == page) return true;
  }
  ++system_calls_;
  if (!is_readable(page)) return false;
  pages_[page_count_++ % remembered_pages] = page;
  return true;
}

// A walk asks for its pieces in the same order as the last one did, so the search starts after the last hit.
const char* Memory::copy(std::uint64_t address, std::size_t size) {
  for (std::uint32_t tried = 0; tried < held_count_; ++tried) {
    const Held& held = held_[next_held_];
    next_held_ = (next_held_ + 1) % held_count_;
    if (held.address == address && held.size >= size) return gathered_ + held.offset;
  }
  system_calls_ += 2;
  return copy_safely(single_, address, size) ? single_ : nullptr;
}

// The kernel pins the pages of each remote piece, but merely copies from a local one. So the scattered pieces
// are the local side of a write to ourselves. It stops at the first that is not there.
void Memory::gather() {
  std::uint32_t count = 0, size = 0;
  for (; count < wanted_count_ && size + wanted_[count].iov_len <= sizeof gathered_; ++count) {
    const iovec& piece = wanted_[count];
    held_[count] = {reinterpret_cast<std::uint64_t>(piece.iov_base),
                    static_cast<std::uint32_t>(piece.iov_len), size};
    size += piece.iov_len;
  }
  const iovec all{gathered_, size};
  const long copied = system_call(SYS_process_vm_writev, system_call(SYS_gettid), wanted_, count, &all, 1, 0);
  while (count > 0 && held_[count - 1].offset + held_[count - 1].size > copied) --count;
  held_count_ = count;
  next_held_ = 0;
  system_calls_ += 4;
}

}  // namespace ov::sampler::python
