// Rules read off AArch64 code. scripts/test-aarch64 runs these on other processors.
#if defined(__aarch64__)

#include <gtest/gtest.h>

#include "sampler/unwind/scan.h"

// Each label is followed by code whose way back to the caller is plain to see.
asm(R"(
  .text
  .balign 4
with_frame:
  paciasp
  stp x29, x30, [sp, -32]!
after_push:
  mov x29, sp
  sub sp, sp, 2, lsl 12
in_loop:
  bl with_frame
after_call:
  subs x0, x0, 1
  b.eq 1f
  b in_loop
1:
  add sp, sp, 2, lsl 12
  ldp x29, x30, [sp], 32
  autiasp
  ret

vector_kernel:
  fmla v30.2d, v29.2d, v31.2d
  ldr q30, [x1], 16
  cbnz x2, vector_kernel
  ldp d29, d30, [sp], 16
  ldr x19, [sp], 16
  ret

with_varying_frame:
  stp x29, x30, [sp, -16]!
  stp x19, x20, [sp, -16]!
before_fp_is_set:
  mov x29, sp
  blr x8
below_varying_frame:
  mov sp, x29
  ldp x19, x20, [sp], 16
  ldp x29, x30, [sp], 16
  ret

calls_what_never_returns:
  bl with_frame
  b with_frame

through_a_jump_table:
  br x3

  stp x16, x30, [sp, -16]!
binding_lazily:
  adrp x16, with_frame
  ldr x17, [x16, 8]
  add x16, x16, 8
  br x17
in_the_plt:
  adrp x16, with_frame
  ldr x17, [x16, 8]
  add x16, x16, 8
  br x17

  nop
trampoline:
  mov x8, 139
  svc 0
)");

#define RULE_AT(label, shift)               \
  [] {                                      \
    std::uint64_t address = 0;              \
    asm("adr %0, " #label : "=r"(address)); \
    return scanned_rule(address + (shift)); \
  }()

namespace ov::sampler {
namespace {

// A caller is given by the last byte of its call.
Rule scanned_rule(std::uint64_t address) {
  MemoryReader code;
  Rule rule{};
  for (int attempt = 0; attempt < 4 && rule.kind == Rule::Kind::unknown; ++attempt)
    rule = arch::rule_from_code((address + 1) & ~std::uint64_t{3}, address % 4 != 0, attempt, code);
  return rule;
}

constexpr Rule leaf_rule(int frame_size) {
  return {.kind = Rule::Kind::simple,
          .base = arch::sp,
          .returns_by_register = true,
          .offset = frame_size,
          .return_offset = 30};
}

// x29 and x30 are `below` bytes under the frame address.
Rule record_rule(int frame_size, std::uint8_t base = arch::sp, int below = 32) {
  Rule rule{.kind = Rule::Kind::simple, .base = base, .offset = frame_size, .return_offset = 8 - below};
  rule.set_saved(std::size(arch::preserved) - 1, -below);
  return rule;
}

TEST(CodeWithoutATable, HasTheRightRuleBeforeInAndAfterItsPrologue) {
  EXPECT_EQ(RULE_AT(with_frame, 0), leaf_rule(0));
  EXPECT_EQ(RULE_AT(after_push, 0), record_rule(32));
  EXPECT_EQ(RULE_AT(in_loop, 0), record_rule(32 + 8192));
  EXPECT_EQ(RULE_AT(after_call, -1), record_rule(32 + 8192));
}

TEST(CodeWithoutATable, MayBeALeafOrAStub) {
  EXPECT_EQ(RULE_AT(vector_kernel, 0), leaf_rule(32));
  EXPECT_EQ(RULE_AT(in_the_plt, 0), leaf_rule(0));
  EXPECT_EQ(RULE_AT(binding_lazily, 0), leaf_rule(16));
}

TEST(CodeWithoutATable, MayRestoreItsStackPointerFromX29) {
  EXPECT_EQ(RULE_AT(below_varying_frame, -1), record_rule(32, arch::fp, 16));
}

TEST(CodeWithoutATable, HasNoRuleWhereThereIsDoubt) {
  EXPECT_EQ(RULE_AT(before_fp_is_set, 0), Rule{});
  EXPECT_EQ(RULE_AT(calls_what_never_returns, 0), Rule{});
  EXPECT_EQ(RULE_AT(through_a_jump_table, 0), Rule{});
  EXPECT_EQ(RULE_AT(vector_kernel, -1), Rule{}) << "a caller's x30 is not its return address";
  EXPECT_EQ(scanned_rule(8), Rule{});
}

TEST(CodeWithoutATable, MayBeTheSignalTrampoline) {
  for (const Rule rule : {RULE_AT(trampoline, -1), RULE_AT(trampoline, 0), RULE_AT(trampoline, 4)}) {
    EXPECT_EQ(rule.kind, Rule::Kind::signal_return);
  }
}

}  // namespace
}  // namespace ov::sampler

#endif
