#if defined(__x86_64__)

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

#endif
