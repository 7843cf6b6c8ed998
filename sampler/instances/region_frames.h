// Puts a thread's open named regions into its call paths.
//
// A region belongs under the innermost function that both its begin and the sample have on their stacks. A
// wrapper that began it and has returned, such as a constructor, is therefore left out. That function, the
// opener, appears twice: above the region at the begin's location, and below it at the sample's own, so that
// it keeps its time and its lines.
//
//   begin    main:10 > start_timer:3
//   sample   main:11 > solve:40
//   result   main:10 > "region" > main:11 > solve:40
#pragma once

#include "sampler/unwind/path.h"

namespace ov::sampler {

// Starts as zeroed memory. Its thread changes it, and any handler may read it.
class RegionFrames {
 public:
  static constexpr std::uint32_t capacity = 64;

  std::uint32_t size() const { return size_; }
  // Tells one list of open regions from another. 0 for none.
  std::uint64_t key() const { return key_; }

  // `name` is a record of the table of names, and `begin` the node of the call that began the region.
  void push(std::uint32_t name, std::uint32_t begin) {
    key_ = mix(key_ >> 1 ^ (std::uint64_t{name} << 32 | begin));
    open_[size_] = {name, begin, key_};
    std::atomic_signal_fence(std::memory_order_seq_cst);
    ++size_;
  }
  void pop() {
    --size_;
    key_ = size_ > 0 ? open_[size_ - 1].key : 0;
  }
  // For one that need not be the innermost. No handler may interrupt this.
  void erase(std::uint32_t position);

  // Adds the regions from `first` up to `last`.
  void insert_into(Path& path, std::uint32_t first, std::uint32_t last, const Segment& segment) const {
    if (first < last) [[unlikely]]
      insert_each(path, first, last, segment);
  }

 private:
  struct Open {
    std::uint32_t name, begin;
    std::uint64_t key;
  };

  void insert_each(Path& path, std::uint32_t first, std::uint32_t last, const Segment& segment) const;

  std::uint32_t size_;
  std::uint64_t key_;
  Open open_[capacity];
};

}  // namespace ov::sampler
