// All that the rest of this folder needs to know about machine code. Any host reads every architecture.
#pragma once

#include <optional>
#include <vector>

#include "symbols/elf_file.h"

namespace ov::symbols {

enum class Flow : std::uint8_t {
  next,
  padding,
  call,               // To `target`, which is zero if the call is indirect.
  call_through_slot,  // To the function that the loader puts at `target`.
  branch,             // To `target`, or on to the next instruction.
  jump,
  indirect_jump,
  leave,  // A return, or a tail call through a slot.
  trap,   // Also what could not be decoded.
};

struct Instruction {
  Address address = 0;
  Address target = 0;
  std::uint8_t length = 0;
  Flow flow = Flow::next;
  bool arithmetic = false;        // Floating-point arithmetic.
  std::uint16_t vector_bits = 0;  // Its width, unless it is scalar.

  Address end() const { return address + length; }
  bool jumps() const { return flow == Flow::jump || flow == Flow::branch; }
};

// Entry i stands for the address base + (table[i] << shift).
struct JumpTable {
  Address address = 0;
  Address base = 0;
  unsigned entry_bytes = 0;
  bool is_signed = false;
  unsigned shift = 0;
};

// A function's instructions in order of address, and the file that holds them.
struct Listing {
  const ElfFile& file;
  std::span<const Instruction> instructions;
};

struct Stub {
  Range range;
  Address slot = 0;  // Where it loads its destination from. Zero if it only enters the loader.
};

class Architecture {
 public:
  // Null for a machine whose code we don't decode.
  static const Architecture* of(const ElfFile& file);

  virtual ~Architecture() = default;

  // `code` is not empty, and the result's length is at least 1.
  virtual Instruction decode(Bytes code, Address address) const = 0;
  // The tables that an indirect jump may go through, likeliest first.
  virtual std::vector<JumpTable> jump_tables(const Listing& listing, std::size_t jump) const = 0;
  // How many values pass, if this branch is the range check of a `switch`.
  virtual std::optional<std::uint64_t> cases_allowed(const Listing& listing, std::size_t branch) const = 0;
  virtual Stub stub_at(const ElfFile& file, const Section& stubs, Address address) const = 0;
  // An address inside an instruction of `code` that calls `target` or takes its address.
  virtual std::optional<Address> find_reference(Bytes code, Address start, Address target) const = 0;

  void decode_range(const ElfFile& file, Range range, std::vector<Instruction>& into) const;
};

const Architecture& x86_64();
const Architecture& aarch64();

}  // namespace ov::symbols
