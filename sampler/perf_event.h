// One perf event of the calling thread. It is held by its mapping alone, so it takes none of the
// application's descriptors, and a forked child doesn't have it.
#pragma once

#include <span>

#include "sampler/system.h"

namespace ov::sampler {

class PerfEvent {
 public:
  // Overflows raise `signal` in this thread, unless that is 0.
  // `ring_pages` is 0 or a power of two. `budget` counts the pages that may still be locked.
  bool open(perf_event_attr attributes, int signal, std::size_t ring_pages, std::atomic<long>& budget);
  void close(std::atomic<long>& budget);

  bool is_open() const { return page_ != nullptr; }
  std::span<const char> mapping() const {
    return {reinterpret_cast<const char*>(page_), is_open() ? pages_ * system_info.page_size : 0};
  }
  // The number that its descriptor had, which its signals still carry.
  int former_descriptor() const { return former_descriptor_; }
  std::uint64_t head() const { return __atomic_load_n(&page_->data_head, __ATOMIC_ACQUIRE); }

  // Calls visit(header, words) for each new record, with the first words after its header.
  template <class Visit>
  void drain(Visit visit) {
    const auto* const ring = reinterpret_cast<const std::uint64_t*>(page_) + system_info.page_size / 8;
    const std::uint64_t mask = (pages_ - 1) * system_info.page_size / 8 - 1;
    const std::uint64_t end = head();
    for (std::uint64_t at = page_->data_tail; at < end;) {
      const auto header = __builtin_bit_cast(perf_event_header, ring[at / 8 & mask]);
      if (header.size == 0) break;
      const std::uint64_t words[3] = {ring[(at / 8 + 1) & mask], ring[(at / 8 + 2) & mask],
                                      ring[(at / 8 + 3) & mask]};
      visit(header, words);
      at += header.size;
    }
    __atomic_store_n(&page_->data_tail, end, __ATOMIC_RELEASE);
  }

 private:
  perf_event_mmap_page* page_;
  std::uint32_t pages_;
  int former_descriptor_;
};

}  // namespace ov::sampler
