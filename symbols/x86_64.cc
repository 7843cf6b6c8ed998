// x86-64, decoded by Zydis. Operands cost as much again to decode, so they are read only around indirect
// jumps.
//
// A `switch` jumps through a table of addresses, or in position-independent code through a table of offsets
// from the table itself:
//
//   jmp *table(,%rax,8)          lea table(%rip),%rdx; movslq (%rdx,%rax,4),%rax; add %rdx,%rax; jmp *%rax
//
// The `lea` is often hoisted out of the loop, far from the jump.
#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>

#include "symbols/architecture.h"

namespace ov::symbols {
namespace {

enum class X86Arithmetic : std::uint8_t { none, scalar, packed };

X86Arithmetic classify_mnemonic(std::string_view name) {
  constexpr std::string_view x87[] = {"fadd",  "fsub",  "fmul",  "fdiv", "fsqrt",
                                      "fiadd", "fisub", "fimul", "fidiv"};
  constexpr std::string_view stems[] = {"add",  "sub",    "mul",    "div",    "sqrt",  "min",   "max",
                                        "rcp",  "rsqrt",  "hadd",   "hsub",   "dp",    "fmadd", "fmsub",
                                        "fmul", "fnmadd", "fnmsub", "fcmadd", "fcmul", "scalef"};
  const auto begins = [&](std::string_view stem) { return name.starts_with(stem); };
  if (std::ranges::any_of(x87, begins)) return X86Arithmetic::scalar;
  if (name.starts_with('v')) name.remove_prefix(1);
  if (!std::ranges::any_of(stems, begins) ||
      std::string_view("sdh").find(name.back()) == std::string_view::npos) {
    return X86Arithmetic::none;
  }
  const char shape = name[name.size() - 2];
  return shape == 'p' ? X86Arithmetic::packed : shape == 's' ? X86Arithmetic::scalar : X86Arithmetic::none;
}

std::uint16_t packed_bits(const ZydisDecodedInstruction& decoded) {
  if (decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX) return 128 << decoded.raw.vex.L;
  if (decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX) return 128;
  // An explicit rounding mode takes the place of the length, which is then full.
  const bool rounds = decoded.raw.evex.b != 0 && decoded.raw.modrm.mod == 3;
  return rounds || decoded.raw.evex.L2 != 0 ? 512 : 128 << decoded.raw.evex.L;
}

struct X86Detail {
  ZydisDecodedInstruction instruction{};
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]{};

  bool is(ZydisMnemonic mnemonic) const { return instruction.mnemonic == mnemonic; }

  // The whole register of which an operand names a part.
  ZydisRegister reg(int operand) const {
    if (operands[operand].type != ZYDIS_OPERAND_TYPE_REGISTER) return ZYDIS_REGISTER_NONE;
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operands[operand].reg.value);
  }
  bool writes(ZydisRegister target) const {
    return reg(0) == target && (operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  }
};

class X86 final : public Architecture {
 public:
  X86() {
    ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    quick_decoder_ = decoder_;
    ZydisDecoderEnableMode(&quick_decoder_, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    for (std::size_t mnemonic = 0; mnemonic < arithmetic_.size(); ++mnemonic) {
      const char* name = ZydisMnemonicGetString(static_cast<ZydisMnemonic>(mnemonic));
      arithmetic_[mnemonic] = name == nullptr ? X86Arithmetic::none : classify_mnemonic(name);
    }
  }

  Instruction decode(Bytes code, Address address) const override {
    ZydisDecodedInstruction decoded;
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&quick_decoder_, nullptr, code.data(), code.size(), &decoded))) {
      return {.address = address, .length = 1, .flow = Flow::trap};
    }
    Instruction result{.address = address, .length = decoded.length};
    const bool direct = decoded.raw.imm[0].is_relative != 0;
    const bool from_rip = (decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 && decoded.raw.modrm.mod == 0 &&
                          decoded.raw.modrm.rm == 5;
    if (direct) result.target = result.end() + decoded.raw.imm[0].value.u;
    if (from_rip) result.target = result.end() + decoded.raw.disp.value;

    switch (decoded.mnemonic) {
      case ZYDIS_MNEMONIC_CALL:
        result.flow = from_rip ? Flow::call_through_slot : Flow::call;
        break;
      case ZYDIS_MNEMONIC_JMP:
        result.flow = direct ? Flow::jump : from_rip ? Flow::leave : Flow::indirect_jump;
        break;
      case ZYDIS_MNEMONIC_RET:
        result.flow = Flow::leave;
        break;
      case ZYDIS_MNEMONIC_NOP:
        result.flow = Flow::padding;
        break;
      case ZYDIS_MNEMONIC_UD2:
      case ZYDIS_MNEMONIC_INT3:
      case ZYDIS_MNEMONIC_HLT:
        result.flow = Flow::trap;
        break;
      default:
        if (direct) result.flow = Flow::branch;
    }
    result.arithmetic = arithmetic_[decoded.mnemonic] != X86Arithmetic::none;
    if (arithmetic_[decoded.mnemonic] == X86Arithmetic::packed) {
      result.vector_bits = packed_bits(decoded);
    }
    return result;
  }

  std::vector<JumpTable> jump_tables(const Listing& listing, std::size_t jump) const override {
    const X86Detail jmp = detail(listing, jump);
    if (jmp.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY)
      return address_tables(listing, jump, jmp.operands[0]);

    for (std::size_t i = jump; i-- > 0 && jump - i <= nearby;) {
      const X86Detail source = detail(listing, i);
      if (!source.writes(jmp.reg(0))) continue;
      if (source.is(ZYDIS_MNEMONIC_MOV)) return address_tables(listing, i, source.operands[1]);
      std::array<ZydisRegister, 2> terms{};
      if (source.is(ZYDIS_MNEMONIC_ADD)) terms = {source.reg(1), source.reg(0)};
      if (source.is(ZYDIS_MNEMONIC_LEA)) terms = {source.operands[1].mem.base, source.operands[1].mem.index};
      std::vector<JumpTable> tables;
      for (const ZydisRegister term : terms) {
        for (const Address table : addresses_in(listing, i, term)) tables.push_back({table, table, 4, true});
      }
      return tables;
    }
    return {};
  }

  std::optional<std::uint64_t> cases_allowed(const Listing& listing, std::size_t branch) const override {
    const X86Detail check = detail(listing, branch);
    const bool inclusive = check.is(ZYDIS_MNEMONIC_JNBE) || check.is(ZYDIS_MNEMONIC_JBE);
    if (!inclusive && !check.is(ZYDIS_MNEMONIC_JNB) && !check.is(ZYDIS_MNEMONIC_JB)) return std::nullopt;
    for (std::size_t i = branch; i-- > 0 && branch - i <= nearby;) {
      const X86Detail compare = detail(listing, i);
      if (!compare.is(ZYDIS_MNEMONIC_CMP) && !compare.is(ZYDIS_MNEMONIC_SUB)) continue;
      if (compare.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) break;
      const std::uint64_t limit = compare.operands[1].imm.value.u;
      return (compare.instruction.operand_width == 8 ? limit & 0xff : limit) + (inclusive ? 1 : 0);
    }
    return std::nullopt;
  }

  Stub stub_at(const ElfFile& file, const Section& stubs, Address address) const override {
    // Static programs have 8-byte stubs too, in a section that does not say so.
    const Bytes code = file.contents(stubs);
    const bool short_stubs = stubs.header.sh_entsize == 8 ||
                             (load<std::uint16_t>(code) == 0x25ff && load<std::uint16_t>(code, 6) == 0x9066);
    const std::uint64_t size = short_stubs ? 8 : 16;
    const Address start = address - (address - stubs.header.sh_addr) % size;
    Stub stub{{start, start + size}};
    std::vector<Instruction> instructions;
    decode_range(file, stub.range, instructions);
    const auto jump = std::ranges::find(instructions, Flow::leave, &Instruction::flow);
    if (jump != instructions.end()) stub.slot = jump->target;
    return stub;
  }

  std::optional<Address> find_reference(Bytes code, Address start, Address target) const override {
    for (std::size_t offset = 1; offset + 4 <= code.size(); ++offset) {
      const Address field = load<std::int32_t>(code, offset);
      const std::uint8_t before = code[offset - 1];
      const bool absolute = (before & 0xf8) == 0xb8;                 // mov $target, %reg
      const bool relative = before == 0xe8 || (before & 0xc7) == 5;  // call target, or target(%rip)
      if ((absolute && field == target) || (relative && start + offset + 4 + field == target))
        return start + offset;
    }
    return std::nullopt;
  }

 private:
  static constexpr std::size_t nearby = 16;
  // Bounds the work for each jump, in functions that have thousands of them.
  static constexpr std::size_t farthest_hoist = 20'000;
  static constexpr std::size_t max_candidates = 8;

  X86Detail detail(const Listing& listing, std::size_t index) const {
    const Bytes code = listing.file.at(listing.instructions[index].address);
    X86Detail result;
    const ZyanStatus status =
        ZydisDecoderDecodeFull(&decoder_, code.data(), code.size(), &result.instruction, result.operands);
    return ZYAN_SUCCESS(status) ? result : X86Detail{};
  }

  // What `lea x(%rip)` puts in a register, nearest before `use` first. There can be thousands to look at,
  // so they are told by their bytes.
  std::vector<Address> addresses_in(const Listing& listing, std::size_t use, ZydisRegister reg) const {
    std::vector<Address> addresses;
    const std::size_t count = listing.instructions.size();
    for (std::size_t back = 1; back < std::min(count, farthest_hoist) && addresses.size() < max_candidates;
         ++back) {
      const Instruction& instruction = listing.instructions[back <= use ? use - back : use + count - back];
      if (instruction.flow != Flow::next || instruction.target == 0 || instruction.length != 7) continue;
      const auto [rex, opcode, modrm] =
          load<std::array<std::uint8_t, 3>>(listing.file.at(instruction.address));
      const int destination = ZYDIS_REGISTER_RAX + ((rex & 4) << 1 | (modrm >> 3 & 7));
      if (opcode == 0x8d && destination == reg) addresses.push_back(instruction.target);
    }
    return addresses;
  }

  std::vector<JumpTable> address_tables(const Listing& listing, std::size_t use,
                                        const ZydisDecodedOperand& source) const {
    if (source.type != ZYDIS_OPERAND_TYPE_MEMORY || source.mem.scale != 8) return {};
    const auto offset = static_cast<Address>(source.mem.disp.value);
    if (source.mem.base == ZYDIS_REGISTER_NONE) return {{offset, 0, 8}};
    std::vector<JumpTable> tables;
    for (const Address base : addresses_in(listing, use, source.mem.base))
      tables.push_back({base + offset, 0, 8});
    return tables;
  }

  ZydisDecoder decoder_{};
  ZydisDecoder quick_decoder_{};  // Gives the mnemonic and the raw fields alone.
  std::array<X86Arithmetic, ZYDIS_MNEMONIC_MAX_VALUE + 1> arithmetic_{};
};

}  // namespace

const Architecture& x86_64() {
  static const X86 architecture;
  return architecture;
}

}  // namespace ov::symbols
