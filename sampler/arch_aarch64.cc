#if defined(__aarch64__)

#include <sys/prctl.h>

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

bool read_special_register(std::uint64_t number, std::uint64_t& value) {
  constexpr std::uint64_t vector_length_in_words = 46;
  const long setting = number == vector_length_in_words ? system_call(SYS_prctl, PR_SVE_GET_VL) : -1;
  value = (setting & PR_SVE_VL_LEN_MASK) / 8;
  return setting >= 0;
}

}  // namespace ov::sampler::arch

#endif
