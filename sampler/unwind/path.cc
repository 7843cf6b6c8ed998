#include "sampler/unwind/path.h"

namespace ov::sampler {

bool Path::close_cycle(const Frame& frame) {
  for (std::uint32_t back = 1; back <= std::min(size_, longest_cycle_); ++back) {
    if (frames_[size_ - back].function() != frame.function()) continue;
    size_ -= back - 1;
    return true;
  }
  return false;
}

void Path::insert(std::uint32_t depth, const Frame& frame) {
  if (size_ == capacity) std::copy(frames_ + capacity / 2 + 1, frames_ + size_--, frames_ + capacity / 2);
  Frame* const position = frames_ + size_ - std::min(depth, size_);
  std::copy_backward(position, frames_ + size_, frames_ + size_ + 1);
  *position = frame;
  ++size_;
}

void Path::push_folding(const Frame& frame) {
  if (size_ == capacity && longest_cycle_ < capacity) {
    longest_cycle_ = capacity;
    fold_from_ = 1;
    size_ = 0;
    for (const Frame& again : frames_) {
      if (!close_cycle(again)) frames_[size_++] = again;
    }
  }
  if (close_cycle(frame)) return;
  if (size_ == capacity) {
    // The innermost half stays, and so do the outermost frames, which say what part of the program this is.
    constexpr std::uint32_t dropped = capacity / 4;
    std::copy(frames_ + capacity / 2 + dropped, frames_ + capacity, frames_ + capacity / 2);
    size_ -= dropped;
    is_shortened_ = true;
  }
  frames_[size_++] = frame;
}

}  // namespace ov::sampler
