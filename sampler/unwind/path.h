#pragma once

#include "sampler/segment.h"

namespace ov::sampler {

// A call path, innermost frame first. It has room for `capacity` frames, and takes any number:
//
// - Once it is long, a frame that closes a short cycle of calls removes that cycle, so that recursion shows
//   as one level.
// - Once it is full, cycles of any length go.
// - If it is still full, so that it has a thousand different functions, frames are dropped from its middle.
class Path {
 public:
  static constexpr std::uint32_t capacity = 1024;
  static constexpr std::uint32_t usual_fold_from = capacity / 4;

  // Cycles are removed once the path has `fold_from` frames.
  void clear(std::uint32_t fold_from = usual_fold_from) {
    size_ = 0;
    fold_from_ = std::clamp<std::uint32_t>(fold_from, 1, capacity);
    longest_cycle_ = 16;
    is_shortened_ = false;
  }

  std::uint32_t fold_from() const { return fold_from_; }
  void fold_only_when_full() { fold_from_ = capacity; }

  void push(const Frame& frame) {
    if (size_ >= fold_from_) return push_folding(frame);
    frames_[size_++] = frame;
  }

  // The frame will be from_root(depth). A full path loses one from its middle.
  void insert(std::uint32_t depth, const Frame& frame);

  void rewind(std::uint32_t size) { size_ = size; }

  std::uint32_t size() const { return size_; }
  // Whether frames were dropped that belong to no cycle.
  bool is_shortened() const { return is_shortened_; }
  Frame& from_root(std::uint32_t depth) { return frames_[size_ - 1 - depth]; }
  const Frame& from_leaf(std::uint32_t depth) const { return frames_[depth]; }

 private:
  void push_folding(const Frame& frame);
  bool close_cycle(const Frame& frame);

  std::uint32_t size_;
  std::uint32_t fold_from_;
  std::uint32_t longest_cycle_;
  bool is_shortened_;
  Frame frames_[capacity];
};

}  // namespace ov::sampler
