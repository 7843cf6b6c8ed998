// libunwind, through its remote interface: it sees only the registers and memory that we hand it.
#pragma once

#include "sampler/arch.h"
#include "sampler/modules.h"
#include "sampler/stack.h"

namespace ov::sampler {

// Takes libunwind's functions from `find`, and warms it up. Not for a handler. False if any is missing.
bool start_cfi(void* (*find)(const char* name));

// The state that a row of an unwind table is applied to.
struct Machine {
  arch::Registers registers;
  bool (*read)(void* source, std::uint64_t address, std::uint64_t& word);
  void* source;
  bool used_pc;  // Set if the result depended on the exact instruction.
};

// The row of a module's unwind table that covers one address.
class CfiRow {
 public:
  enum class Step { stepped, root, failed };

  // With `careful`, even the table is read through the kernel, since the module may be going away.
  CfiRow(const LoadedModule& module, std::uint64_t address, bool careful, const Mutex::Held&);

  bool found() const { return size_ > 0; }
  std::uint64_t start() const { return start_; }
  std::uint64_t end() const { return end_; }
  std::uint64_t function() const { return function_; }  // 0 if the table has no entry for the address.
  bool is_signal_frame() const { return is_signal_frame_; }

  // A register that the caller's frame doesn't define is 0 there.
  Step apply(Machine& machine, arch::Registers& caller);

 private:
  friend struct CfiAccessors;

  const LoadedModule& module_;
  const std::uint64_t address_;
  const bool careful_;
  // libunwind asks for a word for each byte that it decodes, so these reads are made a chunk at a time.
  static constexpr StackBounds nowhere{};
  StackReader through_kernel_{nowhere, 0};
  Machine* machine_ = nullptr;
  std::uint64_t start_ = 0, end_ = 0, function_ = 0;
  bool is_signal_frame_ = false;
  std::size_t size_ = 0;
  alignas(16) char state_[2048];
};

}  // namespace ov::sampler
