#if defined(__aarch64__)

#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <string_view>

#include "sampler/system.h"

asm(R"(
  .text
  .balign 4
  .globl ov_call_on_stack
  .hidden ov_call_on_stack
  .type ov_call_on_stack, %function
ov_call_on_stack:
  .cfi_startproc
  stp x29, x30, [sp, -16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  mov sp, x2
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], 16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .size ov_call_on_stack, . - ov_call_on_stack
)");

namespace ov::sampler::arch {
namespace {

constexpr std::uint8_t cfa_nop = 0x00, cfa_restore_extended = 0x06, cfa_negate_ra_state = 0x2d;
constexpr std::uint8_t first_sve_register = 96;

// A letter for each operand of a call frame instruction: a LEB128 number, a block, or one byte.
std::string_view cfa_operands(std::uint8_t opcode) {
  constexpr std::string_view standard[] = {"",   "....", ".",  "..", "....", "nn", "n", "n",
                                           "n",  "nn",   "",   "",   "nn",   "n",  "n", "b",
                                           "nb", "nn",   "nn", "n",  "nn",   "nn", "nb"};
  if (opcode >> 6 == 2 || opcode == 0x2e) return "n";
  return opcode < std::size(standard) ? standard[opcode] : "";
}

std::uint64_t take_leb128(std::uint8_t*& at, const std::uint8_t* end) {
  std::uint64_t value = 0;
  for (int shift = 0; at < end; shift += 7) {
    value |= std::uint64_t{*at & 0x7fU} << (shift % 64);
    if (*at++ < 0x80) break;
  }
  return value;
}

// DW_OP_bregx of VG, the vector length in words, becomes a DW_OP_const2u, which is as long.
void fill_in_vector_length(std::uint8_t* expression, std::uint8_t* end) {
  constexpr std::uint8_t read_vg[] = {0x92, 46, 0};
  while ((expression = std::search(expression, end, read_vg, std::end(read_vg))) != end) {
    const long setting = system_call(SYS_prctl, PR_SVE_GET_VL);
    if (setting < 0) return;
    *expression++ = 0x0a;
    *expression++ = (setting & PR_SVE_VL_LEN_MASK) / 8;
  }
}

}  // namespace

// libunwind gives up at the instruction that marks a return address as signed, and at SVE's registers, before
// version 1.8 at least. Every return address is stripped anyway, and no vector register is wanted.
void mend_table_entry(std::uint8_t* at, std::uint8_t* end) {
  while (at < end) {
    std::uint8_t* const opcode = at++;
    for (const char operand : cfa_operands(*opcode)) {
      const std::uint64_t size = operand == '.' ? 1 : take_leb128(at, end);
      if (operand == 'n') continue;
      std::uint8_t* const start = at;
      at += std::min<std::uint64_t>(size, end - at);
      if (operand == 'b') fill_in_vector_length(start, at);
    }
    const bool restores_vector =
        *opcode == cfa_restore_extended && at > opcode + 1 && opcode[1] >= first_sve_register;
    if (*opcode == cfa_negate_ra_state || restores_vector) std::fill(opcode, at, cfa_nop);
  }
}

// The kernel's frame is a siginfo_t and a ucontext_t, whose registers are in the order of ours.
bool step_over_signal(Registers& registers, StackReader& stack) {
  const std::uint64_t saved = registers.at[sp] + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
  for (int number = 0; number < register_count; ++number) {
    if (!stack.read(saved + number * sizeof(std::uint64_t), registers.at[number])) return false;
  }
  return true;
}

}  // namespace ov::sampler::arch

#endif
