// AArch64. Every instruction is four bytes, and loops need only the branches, so there is no general decoder.
// SVE adds no branch of its own: its loops end in b.cond.
//
// A `switch` adds a scaled table entry to a label, in gcc's form or clang's:
//
//   adrp x1, table; add x1, x1, :lo12:table
//   ldrb w1, [x1, w0, uxtw]; adr x2, label; add x1, x2, w1, sxtb #2; br x1
//   adr x2, label; ldrb w3, [x1, x0]; add x2, x2, x3, lsl #2; br x2
#include <algorithm>

#include "symbols/architecture.h"

namespace ov::symbols {
namespace {

struct ArmWord {
  std::uint32_t bits;
  Address address;

  bool is(std::uint32_t mask, std::uint32_t value) const { return (bits & mask) == value; }
  std::uint32_t field(unsigned low, unsigned width) const { return (bits >> low) & ((1U << width) - 1); }
  unsigned rd() const { return field(0, 5); }
  unsigned rn() const { return field(5, 5); }
  unsigned rm() const { return field(16, 5); }
  Address target(unsigned low, unsigned width) const {
    return address + sign_extend(field(low, width), width) * 4;
  }

  bool is_bl() const { return is(0xfc000000, 0x94000000); }
  bool is_b_cond() const { return is(0xff000000, 0x54000000); }
  bool is_adr() const { return is(0x9f000000, 0x10000000); }
  bool is_adrp() const { return is(0x9f000000, 0x90000000); }
  bool is_add_immediate() const { return is(0xffc00000, 0x91000000); }
  bool is_add_register() const { return is(0xff000000, 0x8b000000); }
  bool is_indexed_load() const { return is(0x3f200c00, 0x38200800) && field(22, 2) != 0; }

  // What adr or adrp computes.
  Address label() const {
    const Address offset = sign_extend(field(5, 19) << 2 | field(29, 2), 21);
    return is_adrp() ? (address & ~Address{0xfff}) + (offset << 12) : address + offset;
  }
};

ArmWord arm_word(const ElfFile& file, Address address) {
  return {load<std::uint32_t>(file.at(address)), address};
}

class AArch64 final : public Architecture {
 public:
  Instruction decode(Bytes code, Address address) const override {
    const ArmWord word{load<std::uint32_t>(code), address};
    const auto made = [&](Flow flow, Address target = 0) { return Instruction{address, target, 4, flow}; };
    if (word.is(0xfc000000, 0x14000000)) return made(Flow::jump, word.target(0, 26));
    if (word.is_bl()) return made(Flow::call, word.target(0, 26));
    if (word.is_b_cond()) return made(word.field(1, 3) == 7 ? Flow::jump : Flow::branch, word.target(5, 19));
    if (word.is(0x7e000000, 0x34000000)) return made(Flow::branch, word.target(5, 19));  // cbz, cbnz
    if (word.is(0x7e000000, 0x36000000)) return made(Flow::branch, word.target(5, 14));  // tbz, tbnz
    if (word.is(0xfe000000, 0xd6000000)) {  // br, blr and ret, with or without pointer authentication
      const unsigned operation = word.field(21, 3);
      return made(operation == 0 ? Flow::indirect_jump : operation == 1 ? Flow::call : Flow::leave);
    }
    if (word.is(0xffe0001f, 0xd4200000) || word.is(0xffff0000, 0)) return made(Flow::trap);  // brk, udf
    return made(word.bits == 0xd503201f ? Flow::padding : Flow::next);
  }

  std::vector<JumpTable> jump_tables(const Listing& listing, std::size_t jump) const override {
    const unsigned destination = word_of(listing, jump).rn();
    const auto sum = writer(listing, jump, destination, nearby, &ArmWord::is_add_register);
    const auto fetch =
        sum ? writer(listing, *sum, word_of(listing, *sum).rm(), nearby, &ArmWord::is_indexed_load)
            : writer(listing, jump, destination, nearby, &ArmWord::is_indexed_load);
    if (!fetch) return {};
    const ArmWord entry = word_of(listing, *fetch);
    const std::optional<Address> address = constant(listing, *fetch, entry.rn());
    if (!address) return {};
    JumpTable table{*address, 0, 1U << entry.field(30, 2), entry.field(23, 1) != 0};
    if (!sum) return {table};

    const ArmWord add = word_of(listing, *sum);
    const bool extends = add.field(21, 1) != 0;
    table.is_signed |= extends && add.field(15, 1) != 0;
    table.shift = add.field(10, 3);
    const std::optional<Address> base = constant(listing, *sum, add.rn());
    if (!base) return {};
    table.base = *base;
    return {table};
  }

  std::optional<std::uint64_t> cases_allowed(const Listing& listing, std::size_t branch) const override {
    const ArmWord check = word_of(listing, branch);
    const bool inclusive = check.field(1, 3) == 4;  // hi or ls, as against hs or lo
    if (!check.is_b_cond() || (!inclusive && check.field(1, 3) != 1)) return std::nullopt;
    for (std::size_t i = branch; i-- > 0 && branch - i <= nearby;) {
      const ArmWord compare = word_of(listing, i);
      if (compare.is(0x7fc00000, 0x71000000)) return compare.field(10, 12) + (inclusive ? 1 : 0);  // subs
    }
    return std::nullopt;
  }

  // A stub is [bti c;] adrp x16; ldr x17, [x16, slot]; add x16; [autia1716;] br x17; and perhaps a nop.
  Stub stub_at(const ElfFile& file, const Section& stubs, Address address) const override {
    constexpr std::uint32_t bti_c = 0xd503245f;
    const Address aligned = address & ~Address{3};
    const Address latest = arm_word(file, aligned).bits == bti_c ? aligned + 4 : aligned;
    for (Address at = latest; latest - at < 24 && stubs.range().contains(at); at -= 4) {
      const ArmWord page = arm_word(file, at);
      if (!page.is_adrp()) continue;
      const Address start = arm_word(file, at - 4).bits == bti_c ? at - 4 : at;
      return {{start, std::max(at + 16, aligned + 4)},
              page.label() + Address{arm_word(file, at + 4).field(10, 12)} * 8};
    }
    return {{aligned, aligned + 4}};
  }

  std::optional<Address> find_reference(Bytes code, Address start, Address target) const override {
    std::uint32_t holding_page = 0;  // A bit for each register.
    for (std::size_t offset = 0; offset + 4 <= code.size(); offset += 4) {
      const ArmWord word{load<std::uint32_t>(code, offset), start + offset};
      if (word.is_adrp() && word.label() == (target & ~Address{0xfff})) holding_page |= 1U << word.rd();
      const bool completes_page = word.is_add_immediate() && (holding_page >> word.rn() & 1) != 0 &&
                                  word.field(10, 12) == (target & 0xfff);
      if (completes_page || (word.is_adr() && word.label() == target) ||
          (word.is_bl() && word.target(0, 26) == target)) {
        return word.address;
      }
    }
    return std::nullopt;
  }

 private:
  static constexpr std::size_t nearby = 16;
  static constexpr std::size_t farthest_hoist = 20'000;

  static ArmWord word_of(const Listing& listing, std::size_t index) {
    return arm_word(listing.file, listing.instructions[index].address);
  }

  // The nearest instruction of the given kinds before `use` that writes a register.
  template <class... Kinds>
  static std::optional<std::size_t> writer(const Listing& listing, std::size_t use, unsigned reg,
                                           std::size_t reach, Kinds... kinds) {
    for (std::size_t i = use; i-- > 0 && use - i <= reach;) {
      const ArmWord word = word_of(listing, i);
      if (word.rd() == reg && ((word.*kinds)() || ...)) return i;
    }
    return std::nullopt;
  }

  static std::optional<Address> constant(const Listing& listing, std::size_t use, unsigned reg) {
    const auto last = writer(listing, use, reg, farthest_hoist, &ArmWord::is_adr, &ArmWord::is_add_immediate);
    if (!last) return std::nullopt;
    const ArmWord word = word_of(listing, *last);
    if (word.is_adr()) return word.label();
    const auto page = writer(listing, *last, word.rn(), farthest_hoist, &ArmWord::is_adrp);
    if (!page) return std::nullopt;
    return word_of(listing, *page).label() + word.field(10, 12);
  }
};

}  // namespace

const Architecture& aarch64() {
  static const AArch64 architecture;
  return architecture;
}

}  // namespace ov::symbols
