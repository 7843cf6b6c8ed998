#pragma once

#include <cstdint>

namespace ov::sampler {

// How to get from a frame to its caller's, in the few shapes that cover nearly all compiled code. The frame
// address is the caller's stack pointer.
struct Rule {
  enum class Kind : std::uint8_t {
    unknown,  // There is no unwind table here.
    root,
    simple,
    complex,        // It takes libunwind and all the registers.
    signal_return,  // A trampoline without a table.
  };
  enum class SavedFp : std::uint8_t { no, at_frame_address, at_frame_pointer };

  Kind kind;
  bool loaded : 1;  // The frame address is stored at base + offset, as in a realigned frame.
  bool returns_by_register : 1;
  SavedFp saved_fp;
  std::uint8_t base;
  std::int32_t offset;
  std::int32_t return_offset;  // From the frame address; or the register.
  std::int32_t fp_offset;

  bool operator==(const Rule&) const = default;
};

}  // namespace ov::sampler
