// AArch64's integer, branch and memory instructions.
#include <bit>

#include "symbols/loops/aarch64_translation.h"

namespace ov::symbols {
namespace {

constexpr Register arm_frame_pointer = 29, arm_stack_pointer = 31;

// The constant of `and`, `orr` and `eor`: a rotated run of ones, repeated to fill the register.
std::int64_t logical_immediate(unsigned n, unsigned immr, unsigned imms, unsigned register_bits) {
  const unsigned size = std::bit_floor(n << 6 | (~imms & 63));
  if (size < 2) return 0;
  const std::uint64_t all = ~std::uint64_t{0} >> (64 - size);
  const std::uint64_t ones = ~std::uint64_t{0} >> (63 - imms % size);
  std::uint64_t pattern = (ones >> immr % size | ones << (size - immr % size) % size) & all;
  for (unsigned filled = size; filled < 64; filled *= 2) pattern |= pattern << filled;
  return static_cast<std::int64_t>(sign_extend(pattern, register_bits));
}

Condition arm_condition(unsigned code) {
  using enum Condition;
  constexpr Condition conditions[] = {
      equal,   unequal,       greater_or_equal, less, less,    greater_or_equal, other, other,
      greater, less_or_equal, greater_or_equal, less, greater, less_or_equal,    other, other};
  return conditions[code];
}

}  // namespace

Operation ArmTranslation::operation() {
  if (is(0x1c000000, 0x10000000)) with_immediate();
  if (is(0x1c000000, 0x14000000)) branch_or_system();
  if (is(0x0a000000, 0x08000000)) load_or_store();
  if (is(0x0e000000, 0x0a000000)) with_registers();
  if (is(0x0e000000, 0x0e000000)) is(0x50000000, 0x10000000) ? scalar_float() : neon();
  if (is(0x1e000000, 0x04000000)) {
    result_.is_scalable = true;
    const unsigned group = field(29, 3);
    group >= 4 ? sve_memory() : group == 3 ? sve_float() : group == 1 ? sve_predicate() : sve_integer();
  }
  result_.steps_address =
      result_.memory && !result_.steps.empty() && result_.steps.back().effect == Effect::add;
  return std::move(result_);
}

void ArmTranslation::uses(std::initializer_list<Register> written, std::initializer_list<Register> read) {
  for (const Register r : written) {
    if (r != no_register) result_.writes.set(r);
  }
  for (const Register r : read) {
    if (r != no_register) result_.reads.set(r);
  }
}

void ArmTranslation::step(Effect effect, Register target, Sum sum, unsigned bytes, Register factor) {
  uses({effect == Effect::store ? no_register : target},
       {sum.base, sum.index, factor, effect == Effect::store ? target : no_register});
  result_.steps.push_back({effect, target, sum, static_cast<std::uint8_t>(bytes), factor});
}

// Bit 30 makes it a subtraction, and bit 29 sets the flags.
void ArmTranslation::add_or_subtract(Register target, Sum sum) {
  if (bit(30)) sum.scale = -sum.scale, sum.constant = -sum.constant;
  if (bit(29)) step(Effect::add, flags_register, sum, bit(31) ? 8 : 4);
  step(Effect::add, bit(29) ? or_zero(0) : target, sum, bit(31) ? 8 : 4);
}

void ArmTranslation::with_immediate() {
  const unsigned bytes = bit(31) ? 8 : 4;
  switch (field(23, 3)) {
    case 0:
    case 1: {  // adr, adrp
      const auto offset = signed_field(5, 19) * 4 + field(29, 2);
      const auto here = static_cast<std::int64_t>(result_.address);
      return step(
          Effect::add, or_zero(0),
          {.base = image_register, .constant = bit(31) ? (here & -4096) + offset * 4096 : here + offset}, 8);
    }
    case 2:
      return add_or_subtract(
          or_sp(0), {.base = or_sp(5), .constant = std::int64_t{field(10, 12)} << (bit(22) ? 12 : 0)});
    case 4: {
      const unsigned opcode = field(29, 2);  // and, orr, eor, ands
      const Sum sum{.base = or_zero(5),
                    .constant = logical_immediate(field(22, 1), field(16, 6), field(10, 6), bytes * 8)};
      const Register target = opcode == 3 ? or_zero(0) : or_sp(0);
      uses({target}, {sum.base});
      if (opcode == 3) step(Effect::mask, flags_register, sum, bytes);
      if (opcode % 3 == 0) step(Effect::mask, target, sum, bytes);
      // Compilers add a small number with `orr`, to bits that they know to be zero.
      if (opcode == 1 && (sum.base == no_register || (sum.constant > 0 && sum.constant < 256)))
        step(Effect::add, target, sum, bytes);
      return;
    }
    case 5: {  // movn, movz, movk
      const unsigned shift = field(21, 2) * 16;
      const std::uint64_t part = std::uint64_t{field(5, 16)} << shift;
      const auto as_constant = [&](std::uint64_t bits) {
        return static_cast<std::int64_t>(sign_extend(bits, bytes * 8));
      };
      if (field(29, 2) != 3)
        return step(Effect::add, or_zero(0), {.constant = as_constant(bit(30) ? part : ~part)}, bytes);
      step(Effect::mask, or_zero(0),
           {.base = or_zero(0), .constant = as_constant(~(std::uint64_t{0xffff} << shift))}, bytes);
      return step(Effect::add, or_zero(0), {.base = or_zero(0), .constant = as_constant(part)}, bytes);
    }
    case 6:
      return bit_field();
    default:
      return uses({or_zero(0)}, {or_zero(5), or_zero(16)});
  }
}

// Shifts and extensions. A field of at least 28 bits is taken to hold the whole number.
void ArmTranslation::bit_field() {
  const unsigned size = bit(31) ? 64 : 32, rotation = field(16, 6), top = field(10, 6);
  const bool inserts = field(29, 2) == 1;
  uses({or_zero(0)}, {or_zero(5), inserts ? or_zero(0) : no_register});
  if (inserts || rotation >= size || (top < 27 && top + 1 != rotation)) return;
  if (top < rotation) {
    if (size - rotation < 32)
      step(Effect::add, or_zero(0), {no_register, or_zero(5), 1LL << (size - rotation)}, size / 8);
  } else if (rotation == 0) {
    step(Effect::add, or_zero(0), {or_zero(5)}, 4);
  } else if (rotation < 31) {
    step(Effect::shift_right, or_zero(0), {.base = or_zero(5), .constant = rotation}, size / 8);
  }
}

void ArmTranslation::with_registers() {
  const unsigned bytes = bit(31) ? 8 : 4;
  const bool shifts_left = field(22, 2) == 0 && field(10, 6) < 32;
  if (is(0x1f200000, 0x0b200000) && field(13, 2) >= 2)  // add, sub: extended from a word or more
    return add_or_subtract(or_sp(0), {or_sp(5), or_zero(16), 1LL << field(10, 3)});
  if (is(0x1f200000, 0x0b000000) && shifts_left)
    return add_or_subtract(or_zero(0), {or_zero(5), or_zero(16), 1LL << field(10, 6)});
  if (is(0x7f0003e0, 0x2a0003e0) && shifts_left) {  // mov, mvn
    result_.copies = !bit(21) && field(10, 6) == 0;
    return step(Effect::add, or_zero(0),
                {no_register, or_zero(16), (bit(21) ? -1 : 1) * (1LL << field(10, 6)), bit(21) ? -1 : 0},
                bytes);
  }
  if (is(0x7f400000, 0x1b000000) && or_zero(5) != no_register &&
      or_zero(16) != no_register)  // madd, smaddl, umaddl
    return step(Effect::multiply, or_zero(0), {or_zero(10), or_zero(5), bit(15) ? -1 : 1}, bytes,
                or_zero(16));
  if (is(0x1fe00000, 0x1a400000))
    return uses({flags_register}, {or_zero(5), bit(11) ? no_register : or_zero(16), flags_register});
  result_.divides_integers = is(0x7fe0f800, 0x1ac00800);
  const bool sets_flags = is(0x1f000000, 0x0a000000) ? field(29, 2) == 3 : bit(29);
  const bool reads_flags = is(0x1f600000, 0x1a000000);  // adc, csel
  uses({or_zero(0), sets_flags ? flags_register : no_register},
       {or_zero(5), is(0x5fe00000, 0x5ac00000) ? no_register : or_zero(16),
        reads_flags ? flags_register : no_register});
}

void ArmTranslation::branch_or_system() {
  result_.work = Work::branch;
  if (is(0xfc000000, 0x94000000)) result_.work = Work::call;
  if (is(0xff000000, 0x54000000)) {
    result_.condition = arm_condition(field(0, 4));
    uses({}, {flags_register});
  } else if (is(0x7c000000, 0x34000000)) {  // cbz, cbnz, tbz, tbnz
    result_.condition = bit(25) ? Condition::other : bit(24) ? Condition::unequal : Condition::equal;
    uses({}, {or_zero(0)});
    result_.tested = or_zero(0);
  } else if (is(0xfe000000, 0xd6000000)) {
    if (field(21, 3) == 1) result_.work = Work::call;
    uses({}, {or_zero(5)});
  } else if (is(0xffffffe0, 0xd53bd040)) {  // mrs x, tpidr_el0
    result_.work = Work::integer;
    step(Effect::add, or_zero(0), {thread_register}, 8);
  } else if (is(0xff000000, 0xd5000000)) {
    result_.work = is(0xfffff01f, 0xd503201f) ? Work::nothing : Work::integer;
    uses({bit(21) ? or_zero(0) : no_register}, {});
  }
}

void ArmTranslation::accesses(Sum address, unsigned bytes, unsigned element_bytes, bool loads) {
  uses({}, {address.base, address.index});
  result_.memory = {address, static_cast<std::uint16_t>(bytes), static_cast<std::uint8_t>(element_bytes),
                    loads, !loads};
}

// One register's part of a load or store.
void ArmTranslation::transfers(Register data, Sum address, unsigned bytes, bool loads) {
  if (!is_vector_register(data)) return step(loads ? Effect::load : Effect::store, data, address, bytes);
  loads ? uses({data}, {}) : uses({}, {data});
  does(Work::move, 0, bytes > 8 ? bytes : 0);
}

void ArmTranslation::load_or_store() {
  if (is(0xbe000000, 0x0c000000)) return structure_transfer();
  if (is(0x3a000000, 0x28000000)) return pair_transfer();
  if (is(0x3a000000, 0x38000000)) return single_transfer();
  if (is(0x3b000000, 0x18000000)) {  // A literal.
    const Sum address{.base = image_register,
                      .constant = static_cast<std::int64_t>(result_.address) + signed_field(5, 19) * 4};
    const unsigned bytes = bit(26) ? 4 << field(30, 2) : bit(30) ? 8 : 4;
    accesses(address, bytes, 0, true);
    return transfers(bit(26) ? vector(0) : or_zero(0), address, bytes, true);
  }
  // Exclusive and ordered accesses.
  accesses({or_sp(5)}, 1 << field(30, 2), 0, bit(22));
  uses({bit(22) ? or_zero(0) : no_register, or_zero(16)}, {});
}

void ArmTranslation::single_transfer() {
  const bool is_vector = bit(26), loads = is_vector ? bit(22) : field(22, 2) != 0;
  const unsigned bytes = is_vector && bit(23) ? 16 : 1 << field(30, 2);
  Sum address{or_sp(5)};
  std::int64_t write_back = 0;
  if (bit(24)) {
    address.constant = std::int64_t{field(10, 12)} * bytes;
  } else if (!bit(21)) {
    if (bit(10)) write_back = signed_field(12, 9);
    if (field(10, 2) != 1) address.constant = signed_field(12, 9);
  } else if (field(10, 2) == 2) {
    address.index = or_zero(16);
    address.scale = bit(12) ? bytes : 1;
  } else {  // An atomic operation.
    accesses(address, bytes, 0, true);
    result_.memory->writes = true;
    return uses({or_zero(0)}, {or_zero(16)});
  }
  if (!is_vector && bytes == 8 && field(22, 2) == 2) {  // prfm
    result_.work = Work::nothing;
    return;
  }
  accesses(address, bytes, 0, loads);
  transfers(is_vector ? vector(0) : or_zero(0), address, bytes, loads);
  if (write_back != 0) step(Effect::add, address.base, {.base = address.base, .constant = write_back}, 8);
}

void ArmTranslation::pair_transfer() {
  const bool is_vector = bit(26), loads = bit(22);
  const unsigned bytes = is_vector ? 4 << field(30, 2) : bit(31) ? 8 : 4;
  const std::int64_t offset = signed_field(15, 7) * bytes;
  const Sum address{.base = or_sp(5), .constant = field(23, 2) == 1 ? 0 : offset};
  accesses(address, 2 * bytes, bytes <= 8 ? bytes : 0, loads);
  // The first load may overwrite the base.
  if (!is_vector) result_.steps.push_back({Effect::add, scratch_register, address});
  for (const unsigned position : {0, 10})
    transfers(is_vector ? vector(position) : or_zero(position),
              {.base = scratch_register, .constant = position == 0 ? 0 : bytes}, bytes, loads);
  result_.reads.reset(scratch_register);
  if (bit(23)) step(Effect::add, address.base, {.base = address.base, .constant = offset}, 8);
}

// ld1 to ld4 and st1 to st4: whole registers, one lane, or one element in every lane.
void ArmTranslation::structure_transfer() {
  constexpr unsigned whole_registers[] = {4, 1, 4, 1, 3, 1, 3, 1, 2, 1, 2, 1, 1, 1, 1, 1};
  const bool is_single = bit(24), loads = bit(22), fills = field(14, 2) == 3;
  const unsigned count = is_single ? field(13, 1) * 2 + field(21, 1) + 1 : whole_registers[field(12, 4)];
  const unsigned element = !is_single || fills            ? 1 << field(10, 2)
                           : field(14, 2) == 2 && bit(10) ? 8
                                                          : 1 << field(14, 2);
  const unsigned each = is_single ? element : bit(30) ? 16 : 8;
  accesses({or_sp(5)}, count * each, is_single || element > 1 ? element : 0, loads);
  for (unsigned i = 0; i < count; ++i) {
    transfers(vector(0, i), {}, each, loads);
    if (is_single && !fills) uses({}, {vector(0, i)});
  }
  if (bit(23))
    step(Effect::add, or_sp(5), {or_sp(5), or_zero(16), 1, or_zero(16) == no_register ? count * each : 0}, 8);
}

const InstructionSet& aarch64_instructions() {
  static const InstructionSet set{
      .decode =
          [](Bytes code, Address address, unsigned sve_bytes) {
            return ArmTranslation(load<std::uint32_t>(code), address, sve_bytes).operation();
          },
      .text = [](Bytes, Address) { return std::string(); },
      .general_registers = 32,
      .stack_pointer = arm_stack_pointer,
      .frame_pointer = arm_frame_pointer,
      .preserved = 0xff00'bff80000,      // x19 to x29, sp, and v8 to v15
      .changed_by_calling = 0x40030000,  // x16, x17 and x30
      .return_address_bytes = 0};
  return set;
}

}  // namespace ov::symbols
