// What the code alone shows of hot loops, for each architecture and kind of vector.
#include <algorithm>
#include <random>
#include <set>

#include "symbols/loops/operation.h"
#include "symbols/loops/resolve_with_loops.h"
#include "tests/unit/symbols/support.h"

namespace ov::symbols {
namespace {

constexpr unsigned tested_sve_bytes = 32;

// A few samples at each of the addresses, with these registers.
NamesAndLoops sample_at(Request request, std::span<const std::uint64_t> registers = {}) {
  RegisterSamples samples{.sve_bytes = tested_sve_bytes};
  for (const std::uint64_t address : request.addresses) {
    for (std::uint32_t i = 0; i < 4; ++i) {
      const std::size_t first = registers.empty() ? 0 : samples.samples.size() % (registers.size() - 80);
      samples.samples.push_back({.frame = static_cast<std::uint32_t>(samples.frames.size()),
                                 .number = static_cast<std::uint32_t>(samples.samples.size()),
                                 .gap = 1e-3 * (1 + i),
                                 .registers = registers.subspan(first, registers.empty() ? 0 : 32),
                                 .stack = {{registers.subspan(first, registers.empty() ? 0 : 48)}}});
    }
    samples.frames.push_back({profile::none, 0, address});
  }
  std::vector<ModuleModels> models;
  return resolve_with_loops({std::move(request)}, samples, models);
}

struct SourceIteration {
  double flops = 0;
  double bytes = 0;
  std::set<std::optional<std::int64_t>> strides;  // Empty for an indirect access.
};

const profile::HotLoop& most_unrolled_loop(const NamesAndLoops& found, const std::string& name) {
  const auto function = std::ranges::find(found.names[0].functions, name, &profile::Function::name);
  return *std::ranges::max_element(found.loops.at(0).loops, {}, [&](const profile::HotLoop& each) {
    return std::pair(each.function == function->start, each.unrolled);
  });
}

SourceIteration source_iteration(const NamesAndLoops& found, const std::string& name) {
  const profile::HotLoop& loop = most_unrolled_loop(found, name);
  const double times = loop.unrolled.value_or(0);
  SourceIteration result;
  Bytes code(reinterpret_cast<const std::uint8_t*>(loop.code.data()), loop.code.size());
  for (const profile::LoopInstruction& each : loop.instructions) {
    const Operation operation =
        instruction_set(found.loops[0].machine)->decode(code, each.address, tested_sve_bytes);
    code = code.subspan(each.length);
    result.flops += operation.flops() / times;
    if (each.memory == profile::MemoryRole::array) result.bytes += operation.memory->bytes / times;
  }
  for (const profile::LoopAccess& access : loop.accesses) {
    const bool is_indirect = access.pattern == profile::AccessPattern::indirect;
    result.strides.insert(is_indirect ? std::nullopt
                                      : std::optional(access.strides.at(0) / loop.unrolled.value_or(1)));
  }
  return result;
}

struct VectorBuild {
  std::string compiler;
  std::uint32_t triad_unrolled;
};

struct HotLoops : SymbolsTest, testing::WithParamInterface<VectorBuild> {};

TEST_P(HotLoops, HaveTheWorkAndStridesOfTheirSource) {
  const std::string& compiler = GetParam().compiler;
  SKIP_UNLESS(has_tool(compiler.substr(0, compiler.find(' '))), compiler);
  const NamesAndLoops found = sample_at(request_everything(build(compiler + " -g -nostdlib", "strides.c")));
  const auto expect = [&](const std::string& name, const SourceIteration& truth) {
    const SourceIteration seen = source_iteration(found, name);
    EXPECT_NEAR(seen.flops, truth.flops, 1e-9) << name;
    EXPECT_NEAR(seen.bytes, truth.bytes, 1e-9) << name;
    EXPECT_EQ(seen.strides, truth.strides) << name;
  };
  expect("triad", {2, 24, {8}});
  expect("floats", {2, 8, {4}});
  expect("gather", {1, 24, {8, std::nullopt}});
  // GCC may load the indices twice, so their bytes vary.
  EXPECT_EQ(source_iteration(found, "gather_ints").strides,
            (SourceIteration{1, 20, {4, 8, std::nullopt}}.strides));
  expect("points", {3, 48, {24}});
  // With SVE, and with clang's AVX-512, a column is gathered by a vector of offsets.
  if (compiler.find("sve") == std::string::npos && !compiler.starts_with("clang --target=x86_64"))
    expect("column", {1, 16, {8, 24000}});
  EXPECT_EQ(most_unrolled_loop(found, "triad").unrolled, GetParam().triad_unrolled);

  // The remainder of a constant count is in no register. Nor is SVE's count, in these samples.
  if (compiler.find("sve") != std::string::npos) return;
  const profile::LoopRun& whole = most_unrolled_loop(found, "count_1024").runs[0];
  EXPECT_EQ(std::pair(whole.trip_count.value_or(0), whole.has_fixed_trip_count), std::pair(1024.0, true));
  const profile::LoopRun& odd = most_unrolled_loop(found, "count_1027").runs[0];
  EXPECT_NEAR(odd.trip_count.value_or(0), 1027, odd.has_fixed_trip_count ? 0 : 3);
}

INSTANTIATE_TEST_SUITE_P(
    Builds, HotLoops,
    testing::Values(
        VectorBuild{"x86_64-linux-gnu-gcc -O2", 1}, VectorBuild{"x86_64-linux-gnu-gcc -O2 -funroll-loops", 8},
        VectorBuild{"x86_64-linux-gnu-gcc -O3 -march=skylake-avx512 -mprefer-vector-width=512", 8},
        VectorBuild{"aarch64-linux-gnu-gcc -O2", 1}, VectorBuild{"aarch64-linux-gnu-gcc -O3", 2},
        VectorBuild{"aarch64-linux-gnu-gcc -O3 -march=armv8.2-a+sve", 4},
        VectorBuild{"clang --target=x86_64-linux-gnu -O3 -march=skylake-avx512 -mprefer-vector-width=512",
                    64},
        VectorBuild{"clang --target=aarch64-linux-gnu -O3", 4},
        VectorBuild{"clang --target=aarch64-linux-gnu -O3 -march=armv8.2-a+sve", 8}));

struct AnyCode : SymbolsTest, testing::WithParamInterface<std::string> {};

// The registers come from shared memory, and may hold anything.
TEST_P(AnyCode, GivesValidRecordsWhateverTheRegistersHold) {
  SKIP_UNLESS(std::filesystem::exists(GetParam()), GetParam());
  std::mt19937_64 random(1);
  std::vector<std::uint64_t> registers(4096);
  for (std::uint64_t& each : registers) each = (random() % 2 == 0 ? -1 : 1) * (random() >> random() % 64);
  const Request whole = request_everything(GetParam());
  const char* const rounds = std::getenv("OVCOLLECT_TEST_ROUNDS");
  std::size_t loops = 0;
  for (int round = 0; round < (rounds != nullptr ? std::atoi(rounds) : 6); ++round) {
    Request request{whole.module};
    for (int position = 0; position < 10; ++position) {
      const std::uint64_t start = whole.addresses[random() % whole.addresses.size()] & ~std::uint64_t{3};
      for (std::uint64_t offset = 0; offset < 80; offset += 8) request.addresses.push_back(start + offset);
    }
    const NamesAndLoops found = sample_at(request, registers);
    ASSERT_TRUE(profile::is_valid(profile::HostLoops{.modules = found.loops})) << "round " << round;
    if (!found.loops.empty()) loops += found.loops[0].loops.size();
  }
  EXPECT_GT(loops, 5);
}

INSTANTIATE_TEST_SUITE_P(Libraries, AnyCode,
                         testing::Values("/usr/lib/x86_64-linux-gnu/libc.so.6",
                                         "/usr/aarch64-linux-gnu/lib/libc.so.6"));

}  // namespace
}  // namespace ov::symbols
