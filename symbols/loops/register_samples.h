// The samples of one host that came with registers. They exist only in the collector's memory.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "profile/schema.h"
#include "symbols/bytes.h"

namespace ov::symbols {

// Two stretches of a sample's stack: around the stack pointer, and the top of the frame that goes beyond
// that.
struct StackCopy {
  struct Stretch {
    std::span<const std::uint64_t> words;
    std::uint64_t start = 0;
  };

  // Empty unless all of it was copied.
  Bytes at(std::uint64_t address, std::size_t size) const {
    for (const auto& [words, start] : {near, frame_top}) {
      const Bytes all(reinterpret_cast<const std::uint8_t*>(words.data()), words.size_bytes());
      if (const Bytes found = slice(all, address - start, size); found.size() == size) return found;
    }
    return {};
  }

  Stretch near, frame_top;
};

struct RegisterSamples {
  // A frame of a call path.
  struct Frame {
    std::uint32_t caller = profile::none;
    std::uint32_t module = profile::none;  // Into the list of requests. `none` if it is no code of a module.
    std::uint64_t address = 0;
  };
  struct Sample {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::uint32_t frame = 0;   // The innermost.
    std::uint32_t number = 0;  // Among all its thread's samples, with registers or not.
    double gap = 0;            // Seconds of CPU time since the thread's previous one.
    std::span<const std::uint64_t> registers;
    StackCopy stack;

    bool follows(const Sample& other) const {
      return pid == other.pid && tid == other.tid && number == other.number + 1;
    }
  };

  std::vector<Frame> frames;
  std::vector<Sample> samples;  // By thread, then in order of time.
  unsigned sve_bytes = 0;
};

inline bool can_show_loops(const RegisterSamples& samples) {
  constexpr std::size_t least_samples = 8;
  return samples.samples.size() >= least_samples;
}

}  // namespace ov::symbols
