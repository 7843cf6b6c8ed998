// The reader of unwind tables and the scan of x86-64 code, against the tables of the libraries that are
// loaded.
#include <gtest/gtest.h>
#include <link.h>

#include <cstdio>
#include <memory>
#include <random>
#include <vector>

#include "sampler/unwind/cfi.h"
#include "sampler/unwind/decode_x86_64.h"
#include "sampler/unwind/rule_cache.h"
#include "sampler/unwind/scan.h"

namespace ov::sampler {
namespace {

UnwindTable loaded_table(const char* name, MemoryReader& memory) {
  std::pair<std::string_view, std::uint64_t> search(name, 0);
  const auto visit = [](dl_phdr_info* info, std::size_t, void* argument) {
    auto& [wanted, header] = *static_cast<decltype(search)*>(argument);
    for (int i = 0; i < info->dlpi_phnum && std::string_view(info->dlpi_name).ends_with(wanted); ++i) {
      if (info->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME) header = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
    }
    return 0;
  };
  dl_iterate_phdr(visit, &search);
  return UnwindTable::from_header(search.second, memory);
}

std::uint64_t function_in(const UnwindTable& table, std::uint64_t number) {
  return table.code_base + reinterpret_cast<const UnwindTable::IndexEntry*>(table.index)[number].start;
}

TEST(UnwindTables, EveryFunctionOfTheSystemsLibrariesHasARow) {
  for (const char* const name : {"libc.so.6", "libm.so.6", "libstdc++.so.6"}) {
    MemoryReader memory;
    const UnwindTable table = loaded_table(name, memory);
    ASSERT_GT(table.count, 100U) << name;
    Row row;
    for (std::uint64_t number = 0; number < table.count; ++number) {
      const auto extent = find_row(table, function_in(table, number), memory, row);
      ASSERT_TRUE(extent) << name << ' ' << number;
      EXPECT_EQ(extent->function, function_in(table, number));
    }
  }
}

// A common entry and a function's entry, whose instructions are random.
TEST(UnwindTables, RandomInstructionsAndExpressionsNeverFault) {
  std::mt19937 random(1);
  int rows = 0;
  for (int round = 0; round < 5'000; ++round) {
    std::vector<std::uint8_t> bytes = {
        12,   0,        0, 0,  0xff, 0xff, 0xff, 0xff, 1, 0, 1, 0x78, arch::return_column,
        0x0c, arch::sp, 8, 36, 0,    0,    0,    0,    0, 0, 0, 0,    1,
        0,    0,        0, 0,  0,    0,    0,    1,    0, 0, 0, 0,    0,
        0};
    if (round % 2 == 0) bytes.insert(bytes.end(), {0x0f, static_cast<std::uint8_t>(random() % 14)});
    while (bytes.size() < 56) bytes.push_back(random() % 2 == 0 ? random() % 0x34 : random());
    const UnwindTable::IndexEntry item{256, 16};
    const UnwindTable table{.index = reinterpret_cast<std::uint64_t>(&item),
                            .count = 1,
                            .entry_base = reinterpret_cast<std::uint64_t>(bytes.data()),
                            .is_debug_frame = true};
    MemoryReader memory;
    Row row;
    if (!find_row(table, 256 + random() % 4, memory, row)) continue;
    ++rows;
    arch::Registers registers{};
    registers.at[arch::sp] = reinterpret_cast<std::uint64_t>(&registers);
    const StackBounds none{};
    StackReader stack(none, 0);
    simplify(row);
    step_by_row(row, registers, stack);
  }
  EXPECT_GT(rows, 500);
}

TEST(RuleCache, ForgetsItsOldestRulesAndNeverGivesAWrongOne) {
  const auto cache = std::make_unique<RuleCache>();
  const auto modules = std::make_unique<ModuleTable>();
  constexpr int count = 100'000;
  for (int i = 1; i <= count; ++i) {
    const std::uint64_t start = std::uint64_t{100} * i;
    cache->add(start, {.start = start, .load = {0, 0}, .length = 4, .rule = {.offset = i}}, Row{}, *modules);
  }
  int recent = 0;
  for (int i = count - 20'000; i <= count; ++i) {
    CachedRule found;
    if (!cache->find(std::uint64_t{100} * i + 3, *modules, found, nullptr)) continue;
    ASSERT_EQ(found.rule.offset, i);
    recent += i > count - 4'000;
  }
  EXPECT_GT(recent, 3'900);
}

#if defined(__x86_64__)
// At every call in a part of the library, the compiler's table says what the scan should find.
TEST(CodeScan, AgreesWithTheTablesOfLibc) {
  MemoryReader memory, code;
  const UnwindTable table = loaded_table("libc.so.6", memory);
  int right = 0, wrong = 0, unknown = 0;
  for (std::uint64_t number = 2; number + 1 < table.count; number += 7) {
    Row row;
    for (std::uint64_t at = function_in(table, number); at < function_in(table, number + 1);) {
      const arch::X86Instruction next = arch::decode_x86(at, code);
      if (!find_row(table, at, memory, row)) break;
      ASSERT_NE(next.next, 0U) << "at " << at - table.code_base;
      at = next.next;
      const Rule expected = simplify(row);
      if (next.map != 0 || next.opcode != 0xe8 || expected.kind != Rule::Kind::simple ||
          expected.base != arch::sp)
        continue;
      Rule rule{};
      for (int attempt = 0; attempt < 6 && rule.kind == Rule::Kind::unknown; ++attempt)
        rule = arch::rule_from_code(at, true, attempt, code);
      ++(rule.kind == Rule::Kind::unknown                          ? unknown
         : rule.base == arch::sp && rule.offset == expected.offset ? right
                                                                   : wrong);
    }
  }
  std::printf("%d right, %d wrong, %d unknown\n", right, wrong, unknown);
  EXPECT_GT(right, 3 * unknown);
  // A path can mislead. The unwinder also checks each rule against the stack, which this test doesn't.
  EXPECT_LT(wrong, right / 15);
}
#endif

}  // namespace
}  // namespace ov::sampler
