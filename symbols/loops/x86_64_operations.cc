// x86-64 instructions as operations, from Zydis's operands.
#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "symbols/loops/operation.h"
#include "symbols/loops/x86_64_mnemonics.h"

namespace ov::symbols {
namespace {

constexpr Register x86_rax = 0, x86_rbp = 6, x86_rsp = 7;

Register x86_register(ZydisRegister name) {
  constexpr Register dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
  switch (ZydisRegisterGetClass(name)) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
      return dwarf_numbers[ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) -
                           ZYDIS_REGISTER_RAX];
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
      return first_vector_register + ZydisRegisterGetId(name);
    case ZYDIS_REGCLASS_MASK:
      return first_mask_register + ZydisRegisterGetId(name);
    case ZYDIS_REGCLASS_X87:
      return x87_register;
    case ZYDIS_REGCLASS_FLAGS:
      return flags_register;
    default:
      return no_register;
  }
}

Condition x86_condition(ZydisMnemonic mnemonic) {
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_JZ:
      return Condition::equal;
    case ZYDIS_MNEMONIC_JNZ:
      return Condition::unequal;
    case ZYDIS_MNEMONIC_JL:
    case ZYDIS_MNEMONIC_JB:
    case ZYDIS_MNEMONIC_JS:
      return Condition::less;
    case ZYDIS_MNEMONIC_JLE:
    case ZYDIS_MNEMONIC_JBE:
      return Condition::less_or_equal;
    case ZYDIS_MNEMONIC_JNLE:
    case ZYDIS_MNEMONIC_JNBE:
      return Condition::greater;
    case ZYDIS_MNEMONIC_JNL:
    case ZYDIS_MNEMONIC_JNB:
    case ZYDIS_MNEMONIC_JNS:
      return Condition::greater_or_equal;
    default:
      return Condition::other;
  }
}

class X86Translation {
 public:
  X86Translation(Bytes code, Address address) : result_{.address = address, .length = 1} {
    static const ZydisDecoder decoder = [] {
      ZydisDecoder made;
      ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
      return made;
    }();
    valid_ = ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &decoded_, operands_));
  }

  Operation operation() {
    if (!valid_) return result_;
    result_.length = decoded_.length;
    const ZydisInstructionCategory category = decoded_.meta.category;
    if (category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_WIDENOP ||
        category == ZYDIS_CATEGORY_PREFETCH || category == ZYDIS_CATEGORY_CET) {
      result_.work = Work::nothing;
      return result_;
    }
    read_operands();
    if (category == ZYDIS_CATEGORY_CALL) {
      result_.work = Work::call;
    } else if (decoded_.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE) {
      result_.work = Work::branch;
      result_.condition = x86_condition(decoded_.mnemonic);
    } else if (widest_vector_ > 0 || result_.reads[x87_register] || result_.writes[x87_register]) {
      describe_vector_work();
    } else {
      add_integer_steps();
    }
    return std::move(result_);
  }

  std::string text() const {
    static const ZydisFormatter formatter = [] {
      ZydisFormatter made;
      ZydisFormatterInit(&made, ZYDIS_FORMATTER_STYLE_ATT);
      ZydisFormatterSetProperty(&made, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
      for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                 ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
        ZydisFormatterSetProperty(&made, padding, ZYDIS_PADDING_DISABLED);
      }
      ZydisFormatterSetProperty(&made, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
      return made;
    }();
    char buffer[256];
    const bool printed = valid_ && ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
                                       &formatter, &decoded_, operands_, decoded_.operand_count_visible,
                                       buffer, sizeof buffer, result_.address, nullptr));
    if (!printed) return "(bad)";
    // Zydis gives a vector instruction the size of its memory operand as a suffix, which no assembler
    // accepts.
    std::string text = buffer;
    const std::string_view name = ZydisMnemonicGetString(decoded_.mnemonic);
    if (text.starts_with(name) && text.find("mm", name.size()) != std::string::npos &&
        !name.starts_with("cvt") && !name.starts_with("vcvt"))
      text.erase(name.size(), text.find(' ') - name.size());
    return text;
  }

 private:
  Sum address_of(const ZydisDecodedOperand& operand) const {
    const ZydisDecodedOperandMem& memory = operand.mem;
    Sum sum{x86_register(memory.base), x86_register(memory.index), memory.scale, memory.disp.value};
    if (memory.base == ZYDIS_REGISTER_RIP) {
      sum.base = image_register;
      sum.constant += static_cast<std::int64_t>(result_.address + decoded_.length);
    }
    if (memory.segment == ZYDIS_REGISTER_FS && sum.base == no_register) sum.base = thread_register;
    return sum;
  }

  void read_operands() {
    const auto add = [](RegisterSet& set, Register r) {
      if (r != no_register) set.set(r);
    };
    for (const ZydisDecodedOperand& operand : std::span(operands_, decoded_.operand_count)) {
      const bool reads =
          (operand.actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE));
      const bool writes = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
      if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
        const Register r = x86_register(operand.reg.value);
        if (reads && operand.reg.value != ZYDIS_REGISTER_K0) add(result_.reads, r);
        if (writes) add(result_.writes, r);
        if (is_vector_register(r)) {
          widest_vector_ = std::max<unsigned>(
              widest_vector_, ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value));
        }
      }
      if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
      const Sum address = address_of(operand);
      add(result_.reads, address.base);
      add(result_.reads, address.index);
      if (operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN || operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
        continue;
      result_.memory = {.address = address,
                        .bytes = static_cast<std::uint16_t>(operand.size / 8),
                        .element_bytes = static_cast<std::uint8_t>(operand.element_size / 8),
                        .reads = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0,
                        .writes = writes,
                        .gathers = operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB};
    }
  }

  Register register_of(int index) const {
    const ZydisDecodedOperand& operand = operands_[index];
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? x86_register(operand.reg.value) : no_register;
  }

  void describe_vector_work() {
    const X86Mnemonic& mnemonic = x86_mnemonic(decoded_.mnemonic);
    const int last = decoded_.operand_count_visible - 1;
    result_.work = mnemonic.work;
    result_.element_bytes = mnemonic.element_bytes;
    if (mnemonic.is_packed) result_.vector_bits = widest_vector_;
    if (mnemonic.clears_with_itself && last > 0 && register_of(last) == register_of(last - 1))
      result_.reads.reset();
    // AVX-512's mask stands between the destination and the sources.
    if (mnemonic.work == Work::fused)
      result_.last_operand =
          register_of(mnemonic.addend_position == 0 ? 0 : last - 2 + mnemonic.addend_position);
    if (mnemonic.work == Work::divide && last >= 0) result_.last_operand = register_of(last);
    if (mnemonic.work != Work::move) return;

    if (!result_.memory) {
      result_.copies = is_vector_register(register_of(0)) && is_vector_register(register_of(last));
      // Compilers park general registers in vector ones.
      if (decoded_.mnemonic == ZYDIS_MNEMONIC_MOVQ || decoded_.mnemonic == ZYDIS_MNEMONIC_VMOVQ ||
          decoded_.mnemonic == ZYDIS_MNEMONIC_MOVD || decoded_.mnemonic == ZYDIS_MNEMONIC_VMOVD) {
        result_.steps.push_back({Effect::add, register_of(0), {register_of(1)}});
      }
      return;
    }
    MemoryOperand& memory = *result_.memory;
    if (memory.gathers) {
      // The narrower of the data and index registers' lane counts holds.
      const auto& data = operands_[memory.writes ? last : 0];
      const auto& source = operands_[memory.writes                                    ? 0
                                     : operands_[1].type == ZYDIS_OPERAND_TYPE_MEMORY ? 1
                                                                                      : 2];
      const auto bytes_of = [](ZydisRegister r) {
        return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, r) / 8;
      };
      memory.index_bytes = mnemonic.index_bytes;
      memory.bytes = std::min(bytes_of(data.reg.value),
                              bytes_of(source.mem.index) / mnemonic.index_bytes * memory.element_bytes);
      return;
    }
    // Compilers move any data with movups and movdqu, so only a scalar move tells what it holds.
    if (memory.bytes > 8 || mnemonic.element_bytes == 0) memory.element_bytes = 0;
    result_.vector_bits = memory.bytes > 8 ? memory.bytes * 8 : 0;
  }

  // An operand's value. One in memory is loaded first.
  Sum source(int index) {
    const ZydisDecodedOperand& operand = operands_[index];
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      const unsigned bits = std::min<unsigned>(decoded_.operand_width, 64);
      return {.constant = static_cast<std::int64_t>(sign_extend(operand.imm.value.u, bits))};
    }
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return {register_of(index)};
    result_.steps.push_back(
        {Effect::load, scratch_register, address_of(operand), static_cast<std::uint8_t>(operand.size / 8)});
    return {scratch_register};
  }

  // Puts a result in the first operand, and in the flags if the instruction sets them.
  void assign(Effect effect, const Sum& sum, Register factor = no_register) {
    const auto bytes = static_cast<std::uint8_t>(operands_[0].size / 8);
    const bool in_memory = operands_[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
    const Register target = in_memory ? scratch_register : register_of(0);
    if (target == no_register) return;
    result_.steps.push_back({effect, target, sum, bytes, factor});
    if (in_memory) result_.steps.push_back({Effect::store, target, address_of(operands_[0]), bytes});
    if (result_.writes[flags_register])
      result_.steps.push_back({Effect::add, flags_register, {target}, bytes});
  }

  Sum combined(std::int64_t sign) {
    const Sum left = source(0), right = source(1);
    return {left.base, right.base, sign, sign * right.constant};
  }

  void add_integer_steps() {
    result_.divides_integers =
        decoded_.mnemonic == ZYDIS_MNEMONIC_DIV || decoded_.mnemonic == ZYDIS_MNEMONIC_IDIV;
    const bool is_narrow = decoded_.operand_count_visible > 0 && operands_[0].size < 32;
    if (is_narrow && operands_[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return;
    const bool by_constant = operands_[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    const bool with_itself = register_of(0) != no_register && register_of(0) == register_of(1);
    const std::int64_t constant = decoded_.operand_count_visible > 1 && by_constant ? source(1).constant : 0;
    const auto bytes = static_cast<std::uint8_t>(operands_[0].size / 8);
    switch (decoded_.mnemonic) {
      case ZYDIS_MNEMONIC_MOV:
        result_.copies = register_of(0) != no_register && register_of(1) != no_register;
        return assign(Effect::add, source(1));
      case ZYDIS_MNEMONIC_MOVSXD:
        result_.steps.push_back({Effect::add, scratch_register, source(1), 4});
        return assign(Effect::add, {scratch_register});
      case ZYDIS_MNEMONIC_CDQE:
        return result_.steps.push_back({Effect::add, x86_rax, {x86_rax}, 4});
      case ZYDIS_MNEMONIC_LEA:
        return assign(Effect::add, address_of(operands_[1]));
      case ZYDIS_MNEMONIC_ADD:
        return assign(Effect::add, combined(1));
      case ZYDIS_MNEMONIC_SUB:
        return assign(Effect::add, combined(-1));
      case ZYDIS_MNEMONIC_CMP:
        return result_.steps.push_back({Effect::add, flags_register, combined(-1), bytes});
      case ZYDIS_MNEMONIC_TEST:
        if (with_itself) result_.steps.push_back({Effect::add, flags_register, source(0), bytes});
        return;
      case ZYDIS_MNEMONIC_INC:
      case ZYDIS_MNEMONIC_DEC:
        return assign(Effect::add,
                      {.base = source(0).base, .constant = decoded_.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1});
      case ZYDIS_MNEMONIC_NEG:
      case ZYDIS_MNEMONIC_NOT:
        return assign(Effect::add,
                      {no_register, source(0).base, -1, decoded_.mnemonic == ZYDIS_MNEMONIC_NOT ? -1 : 0});
      case ZYDIS_MNEMONIC_XOR:
        if (!with_itself) return;
        result_.reads.reset();
        return assign(Effect::add, {});
      case ZYDIS_MNEMONIC_OR:  // Compilers add a small number this way, to bits that they know to be zero.
        if (constant > 0 && constant < 256) assign(Effect::add, combined(1));
        return;
      case ZYDIS_MNEMONIC_AND:
        if (by_constant) assign(Effect::mask, {.base = source(0).base, .constant = constant});
        return;
      case ZYDIS_MNEMONIC_SHL:
        if (constant > 0 && constant <= 32)
          assign(Effect::add, {no_register, source(0).base, 1LL << constant});
        return;
      case ZYDIS_MNEMONIC_SHR:
      case ZYDIS_MNEMONIC_SAR:
        if (constant > 0 && (constant < 31 || constant == 32))
          assign(Effect::shift_right, {.base = source(0).base, .constant = constant});
        return;
      case ZYDIS_MNEMONIC_IMUL:
        if (decoded_.operand_count_visible == 3)
          assign(Effect::add, {no_register, source(1).base, source(2).constant});
        if (decoded_.operand_count_visible == 2)
          assign(Effect::multiply, {no_register, register_of(0)}, source(1).base);
        return;
      default:
        return add_stack_steps();
    }
  }

  void add_stack_steps() {
    std::vector<Step>& steps = result_.steps;
    if (decoded_.mnemonic == ZYDIS_MNEMONIC_PUSH) {
      steps.push_back({Effect::add, scratch_register, source(0)});
      steps.push_back({Effect::add, x86_rsp, {.base = x86_rsp, .constant = -8}});
      steps.push_back({Effect::store, scratch_register, {x86_rsp}});
    }
    const bool leaves = decoded_.mnemonic == ZYDIS_MNEMONIC_LEAVE;
    if (leaves) steps.push_back({Effect::add, x86_rsp, {x86_rbp}});
    if (leaves || (decoded_.mnemonic == ZYDIS_MNEMONIC_POP && register_of(0) != no_register)) {
      steps.push_back({Effect::load, leaves ? x86_rbp : register_of(0), {x86_rsp}});
      steps.push_back({Effect::add, x86_rsp, {.base = x86_rsp, .constant = 8}});
    }
  }

  ZydisDecodedInstruction decoded_{};
  ZydisDecodedOperand operands_[ZYDIS_MAX_OPERAND_COUNT]{};
  bool valid_ = false;
  unsigned widest_vector_ = 0;
  Operation result_;
};

}  // namespace

const InstructionSet& x86_64_instructions() {
  static const InstructionSet set{
      .decode = [](Bytes code, Address address,
                   unsigned) { return X86Translation(code, address).operation(); },
      .text = [](Bytes code, Address address) { return X86Translation(code, address).text(); },
      .general_registers = 16,
      .stack_pointer = x86_rsp,
      .frame_pointer = x86_rbp,
      .preserved = 0xf0c8,  // rbx, rbp, rsp, r12 to r15
      .changed_by_calling = 0,
      .return_address_bytes = 8};
  return set;
}

}  // namespace ov::symbols
