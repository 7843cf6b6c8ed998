#if defined(__x86_64__)

#include "sampler/system.h"

asm(R"(
  .text
  .globl ov_call_on_stack
  .hidden ov_call_on_stack
  .type ov_call_on_stack, @function
ov_call_on_stack:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size ov_call_on_stack, . - ov_call_on_stack
)");

namespace ov::sampler::arch {

// Two kinds of code without an unwind table are known to have no frame: the PLT, for which some linkers write
// none, and the instruction after the system call in glibc's clone.
Rule rule_from_code(std::uint64_t address) {
  std::uint8_t code[16];
  if (!copy_safely(code, address - 8, sizeof code)) return {};
  const std::uint8_t* const at = code + 8;
  const auto is_jump = [](const std::uint8_t* bytes) { return bytes[0] == 0xff && bytes[1] == 0x25; };
  const bool after_syscall = at[-2] == 0x0f && at[-1] == 0x05 && at[1] == 0x85 && at[2] == 0xc0;
  const bool in_stub = is_jump(at) || (at[0] == 0xf2 && is_jump(at + 1)) ||
                       (at[0] == 0xf3 && (is_jump(at + 4) || is_jump(at + 5) || at[5] == 0xbb)) ||
                       (at[0] == 0x41 && at[1] == 0xbb && is_jump(at + 6));
  if (!after_syscall && !in_stub) return {};
  return {.kind = Rule::Kind::simple, .base = sp, .offset = 8, .return_offset = -8};
}

// glibc's trampoline has a table, so no rule asks for this.
bool step_over_signal(Registers&, StackReader&) {
  return false;
}

}  // namespace ov::sampler::arch

#endif
