// Turns one AArch64 instruction into an operation. The encodings are those of the Arm Architecture Reference
// Manual's index, whose groups the functions follow. Integer and memory instructions are in
// aarch64_operations.cc, and floating-point, NEON and SVE ones in aarch64_vectors.cc.
#pragma once

#include "symbols/loops/operation.h"

namespace ov::symbols {

class ArmTranslation {
 public:
  ArmTranslation(std::uint32_t bits, Address address, unsigned sve_bytes)
      : bits_(bits), sve_bytes_(sve_bytes == 0 ? 16 : sve_bytes), result_{.address = address, .length = 4} {}

  Operation operation();

 private:
  bool is(std::uint32_t mask, std::uint32_t value) const { return (bits_ & mask) == value; }
  unsigned field(unsigned low, unsigned width) const { return (bits_ >> low) & ((1U << width) - 1); }
  bool bit(unsigned position) const { return field(position, 1) != 0; }
  std::int64_t signed_field(unsigned low, unsigned width) const {
    return static_cast<std::int64_t>(sign_extend(field(low, width), width));
  }

  // Registers, by the position of their field. Number 31 is either the stack pointer or zero.
  Register or_sp(unsigned low) const { return field(low, 5); }
  Register or_zero(unsigned low) const { return field(low, 5) == 31 ? no_register : field(low, 5); }
  Register vector(unsigned low, unsigned next = 0) const {
    return first_vector_register + (field(low, 5) + next) % 32;
  }
  Register predicate(unsigned low, unsigned width) const { return first_mask_register + field(low, width); }

  void uses(std::initializer_list<Register> written, std::initializer_list<Register> read);
  void step(Effect effect, Register target, Sum sum, unsigned bytes, Register factor = no_register);
  void add_or_subtract(Register target, Sum sum);
  void accesses(Sum address, unsigned bytes, unsigned element_bytes, bool loads);
  void transfers(Register data, Sum address, unsigned bytes, bool loads);
  void does(Work work, unsigned element_bytes, unsigned vector_bytes);

  void with_immediate();
  void bit_field();
  void with_registers();
  void branch_or_system();
  void load_or_store();
  void single_transfer();
  void pair_transfer();
  void structure_transfer();
  void scalar_float();
  void neon();
  void neon_three_same(unsigned vector_bytes);
  void sve_integer();
  void sve_predicate();
  void sve_float();
  void sve_memory();
  void sve_contiguous(bool loads);

  std::uint32_t bits_;
  unsigned sve_bytes_;
  Operation result_;
};

}  // namespace ov::symbols
