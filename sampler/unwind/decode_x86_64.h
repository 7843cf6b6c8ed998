// Splits an x86-64 instruction into its fields. That is enough to find its length, and to recognise the few
// instructions that a frame depends on.
#pragma once

#include "sampler/unwind/memory.h"

namespace ov::sampler::arch {

struct X86Instruction {
  static constexpr int no_register = -1;

  std::uint64_t next = 0;  // The address after it. 0 if the bytes are no instruction.
  int map = 0;             // 0 for one-byte opcodes, 1 after 0F, 2 after 0F 38, 3 after 0F 3A.
  std::uint8_t opcode = 0;
  bool is_vector = false;  // It has a VEX or EVEX prefix.
  bool is_wide = false;    // Its operands have 64 bits.
  // Registers have the processor's numbers, which are not DWARF's.
  int opcode_register = 0;  // For the opcodes that have one in their low three bits.
  int extension = 0;        // The middle field of the ModRM byte, where it is part of the opcode,
  int reg = 0;              // and where it is a register.
  bool is_memory = false;   // The other operand is memory at `base` plus `displacement`. Else it is `base`.
  int base = no_register;   // None if the address has an index, or is absolute or relative to the pc.
  bool is_pc_relative = false;
  std::int64_t displacement = 0, immediate = 0;
};

X86Instruction decode_x86(std::uint64_t address, MemoryReader& code);

}  // namespace ov::sampler::arch
