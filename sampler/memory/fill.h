// Memory that a call such as read() touches first.
//
// Those faults are taken in the kernel, where a perf event without privileges sees nothing. So a wrapper
// looks at one page of the buffer before the call: the first at a multiple of 2 MiB, if there is one. If that
// page was not resident, the call is logged as having touched its buffer. Reads of any size are thus sampled
// once for each 2 MiB that they fill, and most of them cost one comparison.
#pragma once

#include "sampler/memory/records.h"

namespace ov::sampler::memory {

// Make one before the call.
class Fill {
 public:
  [[gnu::always_inline]] Fill(const void* buffer, std::uint64_t size)
      : start_(reinterpret_cast<std::uint64_t>(buffer)) {
    if (to_boundary() < size) [[unlikely]]
      is_fresh_ = probe(size);
  }

  // `function` is the one that was called, and `bytes` what it returned.
  [[gnu::always_inline]] void returned(const void* function, long bytes) const {
    if (is_fresh_ && bytes > static_cast<long>(to_boundary())) [[unlikely]]
      log(reinterpret_cast<std::uint64_t>(function), bytes);
  }

 private:
  std::uint64_t to_boundary() const { return -start_ & (huge_page_bytes - 1); }
  bool probe(std::uint64_t size) const;
  void log(std::uint64_t function, std::uint64_t bytes) const;

  std::uint64_t start_;
  bool is_fresh_ = false;
};

}  // namespace ov::sampler::memory
