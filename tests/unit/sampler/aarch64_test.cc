// Rules read off AArch64 code, and mended table entries. scripts/test-aarch64 runs these on other processors.
#if defined(__aarch64__)

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "sampler/arch.h"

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

#define RULE_AT(label, shift)                                    \
  [] {                                                           \
    std::uint64_t address = 0;                                   \
    asm("adr %0, " #label : "=r"(address));                      \
    return ov::sampler::arch::rule_from_code(address + (shift)); \
  }()

namespace ov::sampler {
namespace {

constexpr Rule leaf_rule(int frame_size) {
  return {.kind = Rule::Kind::simple,
          .returns_by_register = true,
          .base = arch::sp,
          .offset = frame_size,
          .return_offset = 30,
          .fp_offset = -frame_size};
}

constexpr Rule record_rule(int frame_size) {
  return {.kind = Rule::Kind::simple,
          .saved_fp = Rule::SavedFp::at_frame_address,
          .base = arch::sp,
          .offset = frame_size,
          .return_offset = -24,
          .fp_offset = -32};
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
  const Rule expected{.kind = Rule::Kind::simple,
                      .saved_fp = Rule::SavedFp::at_frame_address,
                      .base = arch::fp,
                      .offset = 32,
                      .return_offset = -8,
                      .fp_offset = -16};
  EXPECT_EQ(RULE_AT(below_varying_frame, -1), expected);
}

TEST(CodeWithoutATable, HasNoRuleWhereThereIsDoubt) {
  EXPECT_EQ(RULE_AT(before_fp_is_set, 0), Rule{});
  EXPECT_EQ(RULE_AT(calls_what_never_returns, 0), Rule{});
  EXPECT_EQ(RULE_AT(through_a_jump_table, 0), Rule{});
  EXPECT_EQ(RULE_AT(vector_kernel, -1), Rule{}) << "a caller's x30 is not its return address";
  EXPECT_EQ(arch::rule_from_code(8), Rule{});
}

TEST(CodeWithoutATable, MayBeTheSignalTrampoline) {
  for (const Rule rule : {RULE_AT(trampoline, -1), RULE_AT(trampoline, 0), RULE_AT(trampoline, 4)}) {
    EXPECT_EQ(rule.kind, Rule::Kind::signal_return);
  }
}

TEST(Mending, BlanksInstructionsAndLeavesOperandsThatLookLikeThem) {
  std::vector<std::uint8_t> entry = {0x41, 0x2d, 0x0e, 0x2d, 0x02, 0x2d, 0x9d, 0xad, 0x2d,
                                     0x0f, 0x02, 0x08, 0x2d, 0x06, 104,  0x06, 72,   0x2d};
  std::vector<std::uint8_t> expected = entry;
  expected[1] = expected[13] = expected[14] = expected[17] = 0;
  arch::mend_table_entry(entry.data(), entry.data() + entry.size());
  EXPECT_EQ(entry, expected);
}

TEST(Mending, StaysInsideRubbish) {
  std::mt19937 random(1);
  for (int round = 0; round < 2'000; ++round) {
    std::vector<std::uint8_t> bytes(random() % 24);
    for (std::uint8_t& byte : bytes) byte = random() % 2 == 0 ? random() % 0x30 : random();
    bytes.insert(bytes.end(), 8, 0x2d);
    arch::mend_table_entry(bytes.data(), bytes.data() + bytes.size() - 8);
    ASSERT_EQ(std::vector(bytes.end() - 8, bytes.end()), std::vector<std::uint8_t>(8, 0x2d));
  }
}

}  // namespace
}  // namespace ov::sampler

#endif
