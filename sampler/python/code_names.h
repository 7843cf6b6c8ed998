// From a code object's address to the record of its name in shared memory.
//
// A code object can be freed, and another made at the same address, with its strings at the same addresses
// too. So an address proves nothing: each walk hashes the characters of the name and of the file again.
#pragma once

#include "sampler/python/interpreter.h"
#include "sampler/python/memory.h"

namespace ov::sampler::python {

struct Code {
  std::uint64_t address;
  std::uint64_t fingerprint;
  std::uint32_t record;  // 0 if the table of names was full.
  std::uint32_t units;   // The bytecode's length, in units of two bytes. From 3.11 only.
  bool is_stub;          // It is the interpreter's own, and has no source.
};

// One thread's cache. Lives in zeroed memory.
class CodeNames {
 public:
  // What this address held when it was last seen, or null. Reads nothing of the interpreter's.
  const Code* remembered(std::uint64_t address) const {
    const Code* const pair = sets_[set_of(address)];
    return pair[0].address == address ? &pair[0] : pair[1].address == address ? &pair[1] : nullptr;
  }

  // Starts a walk.
  void begin() { last_file_ = 0; }
  // Null if there is no code object at the address.
  const Code* identify(std::uint64_t address, Known known, Interpreter& interpreter, Memory& memory,
                       Segment& segment);

 private:
  template <class Viewer>
  const Code* identify_through(Viewer& viewer, std::uint64_t address, Known known, Interpreter& interpreter,
                               Memory& memory, Segment& segment);
  static std::uint32_t set_of(std::uint64_t address) { return mix(address) >> 56; }

  std::uint64_t last_file_, last_file_hash_;  // Neighbouring frames are mostly in the same file.
  alignas(64) Code sets_[256][2];
};

}  // namespace ov::sampler::python
