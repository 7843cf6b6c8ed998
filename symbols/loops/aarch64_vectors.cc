// AArch64's floating-point, NEON and SVE instructions. Every lane of an SVE vector is taken to be active.
#include "symbols/loops/aarch64_translation.h"

namespace ov::symbols {

void ArmTranslation::does(Work work, unsigned element_bytes, unsigned vector_bytes) {
  result_.work = work;
  result_.element_bytes = element_bytes;
  result_.vector_bits = vector_bytes * 8;
}

void ArmTranslation::scalar_float() {
  const unsigned size = field(22, 2) == 3 ? 2 : 4 << field(22, 2);
  does(Work::convert, size, 0);
  if (bit(24)) {
    result_.work = Work::fused;
    result_.last_operand = vector(10);
    uses({vector(0)}, {vector(5), vector(16), vector(10)});
  } else if (!bit(21) || field(10, 6) == 0) {  // To or from a general register.
    const unsigned opcode = field(16, 3);
    const bool to_vector = opcode == 2 || opcode == 3 || opcode == 7;
    const Register target = to_vector ? vector(0) : or_zero(0), source = to_vector ? or_zero(5) : vector(5);
    uses({target}, {source});
    if (opcode < 6 || bit(19)) return;
    result_.work = Work::move;
    step(Effect::add, target, {source}, 8);
  } else if (field(10, 2) == 2) {
    using enum Work;
    constexpr Work works[] = {multiply, divide, add, add, convert, convert, convert, convert, multiply};
    result_.work = works[std::min(field(12, 4), 8U)];
    result_.last_operand = vector(16);
    uses({vector(0)}, {vector(5), vector(16)});
  } else if (field(10, 2) == 3) {  // fcsel
    uses({vector(0)}, {vector(5), vector(16), flags_register});
  } else if (bit(10) || field(10, 4) == 8) {  // fcmp, fccmp
    uses({flags_register}, {vector(5), vector(16)});
  } else if (bit(12)) {  // A constant.
    result_.work = Work::move;
    uses({vector(0)}, {});
  } else {
    const unsigned opcode = field(15, 6);
    result_.work = opcode == 0   ? Work::move
                   : opcode < 3  ? Work::shuffle
                   : opcode == 3 ? Work::square_root
                                 : Work::convert;
    result_.copies = opcode == 0;
    uses({vector(0)}, {vector(5)});
  }
}

void ArmTranslation::neon_three_same(unsigned vector_bytes) {
  const unsigned opcode = field(11, 5);
  bool accumulates = opcode == 0x12;
  if (opcode >= 0x18) {
    accumulates = opcode == 0x19;
    const Work work = accumulates                 ? Work::fused
                      : opcode == 0x1a            ? Work::add
                      : opcode == 0x1b            ? Work::multiply
                      : opcode == 0x1f && bit(29) ? Work::divide
                                                  : Work::convert;
    does(work, bit(22) ? 8 : 4, vector_bytes);
    result_.last_operand = vector(accumulates ? 0 : 16);
  } else if (opcode == 3) {  // Bitwise.
    accumulates = bit(29) && field(22, 2) != 0;
    result_.copies = !bit(29) && field(22, 2) == 2 && vector(5) == vector(16);
    if (result_.copies) result_.work = Work::move;
  } else {
    does(Work::vector_integer, 1 << field(22, 2), vector_bytes);
  }
  uses({vector(0)}, {vector(5), vector(16), accumulates ? vector(0) : no_register});
}

void ArmTranslation::neon() {
  const unsigned vector_bytes = bit(28) ? 0 : bit(30) ? 16 : 8;
  const unsigned float_bytes = bit(22) ? 8 : 4;
  does(Work::shuffle, 0, vector_bytes);
  result_.last_operand = vector(0);
  if (is(0x8f200400, 0x0e200400)) return neon_three_same(vector_bytes);
  if (is(0x8f2e0c00, 0x0e200800)) {  // One source: lane by lane, or across the lanes.
    const unsigned opcode = field(12, 5);
    if (opcode >= 0x16 || (opcode >= 0xc && opcode <= 0xe))
      does(Work::convert, opcode == 0x17 ? float_bytes / 2 : float_bytes, vector_bytes);
    if (opcode == 0x16) result_.element_bytes = float_bytes;
    if (opcode == 0x1f && bit(29) && bit(23) && !bit(20)) result_.work = Work::square_root;
    if (opcode == 0xd && bit(20) && bit(28)) result_.work = Work::add;
    return uses({vector(0)}, {vector(5)});
  }
  if (is(0x8f000400, 0x0f000000)) {  // By one element.
    const unsigned opcode = field(12, 4);
    const bool is_float = bit(23) && (opcode == 1 || opcode == 5 || opcode == 9);
    does(!is_float     ? Work::vector_integer
         : opcode == 9 ? Work::multiply
                       : Work::fused,
         is_float ? float_bytes : 1 << field(22, 2), vector_bytes);
    return uses({vector(0)}, {vector(5), vector(16), opcode < 8 ? vector(0) : no_register});
  }
  if (is(0xbf20c400, 0x2e00c400)) {  // fcmla, fcadd
    does(bit(13) ? Work::add : Work::fused, 1 << field(22, 2), vector_bytes);
    return uses({vector(0)}, {vector(5), vector(16), bit(13) ? no_register : vector(0)});
  }
  if (is(0x8fe08400, 0x0e000400)) {  // dup, ins, smov, umov
    const unsigned kind = bit(29) ? 0 : field(11, 4);
    if (kind == 5 || kind == 7) return uses({or_zero(0)}, {vector(5)});
    return uses({vector(0)},
                {kind == 0 ? vector(5) : or_zero(5), bit(29) || kind == 3 ? vector(0) : no_register});
  }
  if (is(0x9ff80400, 0x0f000400)) return uses({vector(0)}, {});  // movi
  uses({vector(0)}, {vector(5), bit(24) ? no_register : vector(16)});
}

void ArmTranslation::sve_integer() {
  const std::int64_t length = sve_bytes_;
  if (is(0xffa0f800, 0x04205000))  // addvl, addpl
    return step(Effect::add, or_sp(0),
                {.base = or_sp(16), .constant = signed_field(5, 6) * (bit(22) ? length / 8 : length)}, 8);
  if (is(0xfffff800, 0x04bf5000))
    return step(Effect::add, or_zero(0), {.constant = signed_field(5, 6) * length}, 8);
  if (is(0xff20e000, 0x0420e000)) {  // cnt, inc and dec by a number of elements, saturating or not
    const bool counts = !bit(12) && !bit(20), subtracts = bit(12) ? bit(11) : bit(10);
    const std::int64_t elements = (length >> field(22, 2)) * (field(16, 4) + 1);
    const Register base = counts ? no_register : or_zero(0);
    uses({or_zero(0)}, {base});
    if (field(5, 5) == 31)
      step(Effect::add, or_zero(0), {.base = base, .constant = subtracts ? -elements : elements}, 8);
    return;
  }
  does(bit(24) ? Work::shuffle : Work::vector_integer, bit(24) ? 0 : 1 << field(22, 2), sve_bytes_);
  if (is(0xff2ee000, 0x0520a000)) return uses({or_zero(0)}, {vector(5)});  // last, clast
  if (is(0xff3ffc00, 0x05203800)) return uses({vector(0)}, {or_sp(5)});    // dup
  if (is(0xfffffc00, 0x0420bc00) || is(0xff3ee000, 0x04102000) ||
      (is(0xffe0fc00, 0x04603000) && vector(5) == vector(16))) {
    does(Work::move, 0, sve_bytes_);  // movprfx, mov
    result_.copies = true;
    return uses({vector(0)}, {vector(5)});
  }
  if (is(0xff20fc00, 0x04203000)) does(Work::shuffle, 0, sve_bytes_);
  uses({vector(0)}, {vector(5), bit(21) ? vector(16) : vector(0)});
}

void ArmTranslation::sve_predicate() {
  if (is(0xff20e000, 0x25200000)) {  // while
    result_.counts_lanes = true;
    uses({predicate(0, 4)}, {});
    return step(Effect::add, flags_register, {or_zero(5), or_zero(16), -1, bit(4) && bit(10) ? -1 : 0},
                bit(12) ? 8 : 4);
  }
  if (is(0xff3fc200, 0x25208000) || is(0xff38fa00, 0x25288800))
    return uses({or_zero(0)}, {predicate(5, 4)});  // cntp, incp
  does(Work::shuffle, 0, sve_bytes_);
  if (is(0xff20c000, 0x2520c000)) return uses({vector(0)}, {field(19, 2) == 3 ? no_register : vector(0)});
  const bool compares = !bit(24) || (!bit(21) && !bit(14));
  const bool sets_flags = compares || (bit(22) && !is(0xff3ffc10, 0x2518e000));
  uses({predicate(0, 4), sets_flags ? flags_register : no_register},
       {compares ? vector(5) : predicate(5, 4)});
}

void ArmTranslation::sve_float() {
  does(Work::convert, 1 << field(22, 2), sve_bytes_);
  // fmad adds its last operand, fdiv divides by it, and the others add or divide by their destination.
  result_.last_operand = vector(is(0xff208000, 0x65208000) ? 16 : is(0xff3fe000, 0x650d8000) ? 5 : 0);
  const auto basic = [&](unsigned opcode) {
    if (opcode <= 3) result_.work = opcode == 2 ? Work::multiply : Work::add;
    if (opcode == 12 || opcode == 13) result_.work = Work::divide;
  };
  if (is(0xff20e000, 0x65000000)) {
    if (field(10, 3) < 3) basic(field(10, 3));
    uses({vector(0)}, {vector(5), vector(16)});
  } else if (is(0xff20e000, 0x65008000)) {  // Predicated, with a vector or a constant.
    if (field(19, 2) != 2) basic(bit(20) ? field(16, 3) : field(16, 4));
    uses({vector(0)}, {vector(0), bit(20) ? no_register : vector(5), predicate(10, 3)});
  } else if (is(0xff200000, 0x65200000) || is(0xff208000, 0x64000000)) {
    result_.work = Work::fused;
    uses({vector(0)}, {vector(0), vector(5), vector(16), predicate(10, 3)});
  } else if (is(0xffa0d800, 0x64a00000)) {  // By one element.
    result_.work = bit(13) ? Work::multiply : Work::fused;
    uses({vector(0)}, {vector(5), static_cast<Register>(first_vector_register + field(16, bit(22) ? 4 : 3)),
                       bit(13) ? no_register : vector(0)});
  } else if (is(0xff204000, 0x65004000) || is(0xff3ce000, 0x65102000)) {
    uses({predicate(0, 4)}, {vector(5), bit(14) ? vector(16) : no_register});
  } else {
    const bool accumulates = is(0xff3fe000, 0x65182000) || is(0xff3ee000, 0x64008000);  // fadda, fcadd
    if (accumulates || is(0xff3fe000, 0x65002000)) result_.work = Work::add;
    if (is(0xff3fe000, 0x650da000)) result_.work = Work::square_root;
    uses({vector(0)}, {vector(5), accumulates ? vector(0) : no_register});
  }
}

// ld1 to ld4 and st1 to st4, at a base plus a scaled register or a number of vectors.
void ArmTranslation::sve_contiguous(bool loads) {
  const bool has_immediate = loads ? field(13, 3) == 5 || field(13, 3) == 7 : field(13, 3) == 7;
  const bool is_structure = loads ? field(14, 2) == 3 : has_immediate ? bit(20) : field(13, 3) == 3;
  const unsigned count = is_structure ? field(21, 2) + 1 : 1;
  // A load that extends the sign has both its sizes counted down from 8 bytes.
  const unsigned flip = !is_structure && field(21, 2) < field(23, 2) ? 3 : 0;
  const unsigned in_memory = 1 << (field(23, 2) ^ flip);
  const unsigned in_register = is_structure ? in_memory : 1 << (field(21, 2) ^ flip);
  const unsigned bytes = sve_bytes_ / in_register * in_memory * count;
  accesses(has_immediate ? Sum{.base = or_sp(5), .constant = signed_field(16, 4) * bytes}
                         : Sum{or_sp(5), or_zero(16), in_memory},
           bytes, in_memory, loads);
  for (unsigned i = 0; i < count; ++i) transfers(vector(0, i), {}, sve_bytes_, loads);
}

void ArmTranslation::sve_memory() {
  const unsigned group = field(29, 3), form = field(13, 3);
  const bool loads = group != 7;
  if (is(0xffc08010, 0x85c00000) || is(0xfe60e010, 0x8400c000)) {  // prf
    result_.work = Work::nothing;
    return;
  }
  if (is(0xffc0a000, 0x85800000) || is(0xffc0a000, 0xe5800000)) {  // ldr and str of a vector or predicate
    const unsigned bytes = bit(14) ? sve_bytes_ : sve_bytes_ / 8;
    accesses({.base = or_sp(5), .constant = (signed_field(16, 6) * 8 + field(10, 3)) * bytes}, bytes, 0,
             loads);
    return bit(14) ? transfers(vector(0), {}, sve_bytes_, loads) : does(Work::move, 0, 0);
  }
  uses({}, {predicate(10, 3)});
  if (is(0xfe408000, 0x84408000)) {  // ld1r
    const unsigned bytes = 1 << (field(23, 2) ^ (field(13, 2) < field(23, 2) ? 3 : 0));
    accesses({.base = or_sp(5), .constant = std::int64_t{field(16, 6)} * bytes}, bytes, bytes, true);
    return transfers(vector(0), {}, bytes, true);
  }
  const unsigned element = 1 << field(23, 2);
  if (group == 5 && form <= 1) {  // ld1rq
    accesses(form == 1 ? Sum{.base = or_sp(5), .constant = signed_field(16, 4) * 16}
                       : Sum{or_sp(5), or_zero(16), element},
             16, element, true);
    return transfers(vector(0), {}, 16, true);
  }
  if (group == 5 || (group == 7 && (form == 2 || form == 3 || form == 7))) return sve_contiguous(loads);

  const bool has_word_lanes = group == 4 || (group == 7 && bit(22) && (form != 5 || bit(21)));
  const bool has_vector_base = group == 4 ? bit(15) : group == 6 ? bit(15) && !bit(22) : form == 5 && bit(22);
  accesses(has_vector_base ? Sum{no_register, vector(5)} : Sum{or_sp(5), vector(16)},
           sve_bytes_ / (has_word_lanes ? 4 : 8) * element, element, loads);
  result_.memory->gathers = true;
  result_.memory->index_bytes = has_word_lanes ? 4 : 8;
  transfers(vector(0), {}, sve_bytes_, loads);
}

}  // namespace ov::symbols
