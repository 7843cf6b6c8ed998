// One machine instruction, in terms that are the same for every architecture: the kind of work that it does,
// the registers and memory that it uses, and its integer arithmetic as a few simple steps.
#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <vector>

#include "symbols/bytes.h"

namespace ov::symbols {

// General registers have their DWARF numbers, which is also their order in a sample.
using Register = std::uint8_t;
inline constexpr Register first_vector_register = 32;
inline constexpr Register flags_register = 64;
inline constexpr Register scratch_register = 65;  // Holds a memory operand between two steps.
inline constexpr Register image_register = 66;    // The address at which the module is loaded.
inline constexpr Register thread_register = 67;   // The base of thread-local storage.
inline constexpr Register x87_register = 68;      // The whole x87 stack.
inline constexpr Register first_mask_register = 69;
inline constexpr Register register_total = first_mask_register + 16;
inline constexpr Register no_register = 255;
using RegisterSet = std::bitset<register_total>;

inline bool is_vector_register(Register r) {
  return r >= first_vector_register && r < flags_register;
}

// base + index * scale + constant.
struct Sum {
  Register base = no_register;
  Register index = no_register;
  std::int64_t scale = 1;
  std::int64_t constant = 0;
};

enum class Effect : std::uint8_t {
  add,          // target = sum
  multiply,     // target = sum.base + sum.index * factor * sum.scale
  shift_right,  // target = sum.base >> sum.constant
  mask,         // target = sum.base & sum.constant
  load,         // target = the `bytes` at sum
  store,        // the `bytes` at sum = target
};

// A comparison is a subtraction whose target is the flags register.
struct Step {
  Effect effect = Effect::add;
  Register target = no_register;
  Sum sum;
  std::uint8_t bytes = 8;
  Register factor = no_register;
};

// When a branch is taken, by the sign of the value in the flags register.
enum class Condition : std::uint8_t { other, equal, unequal, less, less_or_equal, greater, greater_or_equal };

enum class Work : std::uint8_t {
  nothing,  // Padding, hints and prefetches.
  integer,  // On general registers, with their loads and stores.
  branch,
  call,
  move,  // A load, store or copy of a vector or floating-point register.
  shuffle,
  vector_integer,
  // The rest is floating-point work.
  convert,  // Also comparisons, minima, maxima and estimates, none of which counts as a FLOP.
  add,
  multiply,
  fused,  // A multiplication and an addition.
  divide,
  square_root,
};

struct MemoryOperand {
  Sum address;  // For a gather, the index is a vector register.
  std::uint16_t bytes = 0;
  std::uint8_t element_bytes = 0;  // 0 where the instruction does not say.
  bool reads = false;
  bool writes = false;
  bool gathers = false;          // Or scatters.
  std::uint8_t index_bytes = 0;  // Of each lane of a gather's index.
};

struct Operation {
  Address address = 0;
  std::uint8_t length = 0;
  Work work = Work::integer;
  std::uint8_t element_bytes = 0;  // 0 where the instruction does not say.
  std::uint16_t vector_bits = 0;   // 0 if it is scalar.
  bool copies = false;             // From one register to another, which renaming makes free.
  bool counts_lanes = false;       // SVE's `while`, which lets a vector loop end with a partial vector.
  bool divides_integers = false;
  bool steps_address = false;  // A load or store that also moves its base register on.
  // What a fused operation adds, or a division divides by. `no_register` if that is in memory.
  Register last_operand = no_register;
  Condition condition = Condition::other;
  Register tested = flags_register;  // By a branch.
  bool is_scalable = false;          // It is one of SVE's.
  RegisterSet reads;
  RegisterSet writes;  // Those that no step writes get a value that we don't follow.
  std::optional<MemoryOperand> memory;
  std::vector<Step> steps;

  bool is_arithmetic() const { return work >= Work::add; }
  unsigned lanes() const {
    return vector_bits == 0 || element_bytes == 0 ? 1 : vector_bits / 8 / element_bytes;
  }
  unsigned flops() const { return !is_arithmetic() ? 0 : work == Work::fused ? 2 * lanes() : lanes(); }
};

struct InstructionSet {
  // `code` is not empty. `sve_bytes` is the vector length that the code ran with, where it has one.
  Operation (*decode)(Bytes code, Address address, unsigned sve_bytes);
  // Empty if we can't print this architecture's instructions.
  std::string (*text)(Bytes code, Address address);
  Register general_registers;
  Register stack_pointer;
  Register frame_pointer;
  RegisterSet preserved;  // By calls.
  RegisterSet
      changed_by_calling;  // Whatever the callee does: the link register, and those of the linker's stubs.
  unsigned return_address_bytes;  // What a call pushes.
};

const InstructionSet& x86_64_instructions();
const InstructionSet& aarch64_instructions();

// By the ELF header's e_machine. Null for a machine whose code we don't decode.
const InstructionSet* instruction_set(unsigned machine);

}  // namespace ov::symbols
