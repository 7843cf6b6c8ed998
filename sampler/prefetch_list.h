#pragma once

#include <cstddef>
#include <iterator>

namespace ov::sampler {

// The memory that a sample read. Each read waits for the one before, and by the next sample the application
// has pushed them all out of the nearer caches. The next stack is mostly the same, so they are fetched all at
// once.
class PrefetchList {
 public:
  void clear() { size_ = 0; }
  void add(const void* address) {
    if (size_ < std::size(addresses_)) addresses_[size_++] = address;
  }
  void prefetch() const {
    for (std::size_t i = 0; i < size_; ++i) __builtin_prefetch(addresses_[i]);
  }

 private:
  std::size_t size_;
  const void* addresses_[127];
};

}  // namespace ov::sampler
