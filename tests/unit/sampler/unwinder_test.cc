// The unwinder against libgcc's, on this program's own stacks.
#include "sampler/unwinder.h"

#include <alloca.h>
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <link.h>
#include <sys/auxv.h>
#include <unwind.h>

#include <csignal>
#include <memory>
#include <random>

#include "sampler/cfi.h"
#include "tests/unit/sampler/private_segment.h"

namespace ov::sampler {
namespace {

class Unwinding : public testing::Test {
 public:
  static void SetUpTestSuite() {
    system_info = {.clock_gettime = clock_gettime, .page_size = getauxval(AT_PAGESZ)};
    loader = {reinterpret_cast<std::uint64_t>(_r_debug.r_map), getauxval(AT_PHDR), getauxval(AT_PHNUM),
              getauxval(AT_BASE), getauxval(AT_SYSINFO_EHDR)};
    static void* const library = dlopen(arch::libunwind_name, RTLD_NOW | RTLD_LOCAL);
    ASSERT_TRUE(start_cfi([](const char* name) { return dlsym(library, name); }));
  }

  void SetUp() override {
    current = this;
    by_libgcc.reserve(Path::capacity);
  }

  WalkEnd walk_from(const arch::Registers& registers, bool in_call) {
    const StackBounds unknown{};
    Walk walk{registers, in_call, unknown, 0};
    path->clear(false);
    return unwinder->walk(walk, *path, shared.segment, SignalsBlocked());
  }

  // Twice, so that the second walk is from the cache.
  [[gnu::noinline]] static void compare_with_libgcc() {
    // It may run in a signal handler, so it allocates nothing.
    std::vector<std::uint64_t>& expected = current->by_libgcc;
    expected.clear();
    const auto note = [](_Unwind_Context* context, void* list) {
      int interrupted = 0;
      const std::uint64_t pc = _Unwind_GetIPInfo(context, &interrupted);
      if (pc != 0) static_cast<std::vector<std::uint64_t>*>(list)->push_back(pc - (interrupted ? 0 : 1));
      return _URC_NO_REASON;
    };
    _Unwind_Backtrace(note, &expected);
    arch::Registers registers{};
    arch::capture(registers);
    for (int round = 0; round < 2; ++round) {
      ASSERT_EQ(current->walk_from(registers, true), WalkEnd::root);
      Path& path = *current->path;
      ASSERT_EQ(path.size(), expected.size());
      for (std::uint32_t depth = 0; depth + 1 < path.size(); ++depth) {
        const std::uint64_t address = expected[path.size() - 1 - depth];
        Dl_info info;
        link_map* map = nullptr;
        ASSERT_NE(
            dladdr1(reinterpret_cast<void*>(address), &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP),
            0);
        EXPECT_EQ(path.from_root(depth).place.address(), address - map->l_addr) << depth;
      }
    }
    ++current->compared;
  }

  static inline Unwinding* current;
  PrivateSegment shared{16};
  std::unique_ptr<Unwinder> unwinder = std::make_unique<Unwinder>();
  std::unique_ptr<Path> path = std::make_unique<Path>();
  std::vector<std::uint64_t> by_libgcc;
  int compared = 0;
};

void call_through(std::uint64_t shapes);

[[gnu::noinline]] void with_plain_frame(std::uint64_t shapes) {
  call_through(shapes);
  asm volatile("");
}

[[gnu::noinline]] void with_large_frame(std::uint64_t shapes) {
  char buffer[70'000];
  asm volatile("" : : "r"(buffer) : "memory");
  call_through(shapes);
  asm volatile("" : : "r"(buffer) : "memory");
}

[[gnu::noinline]] void with_realigned_frame(std::uint64_t shapes) {
  alignas(256) char aligned[256];
  void* const varying = alloca(16 + shapes % 64);
  asm volatile("" : : "r"(aligned), "r"(varying) : "memory");
  call_through(shapes);
  asm volatile("" : : "r"(aligned), "r"(varying) : "memory");
}

[[gnu::noinline]] void through_libc(std::uint64_t shapes) {
  std::uint64_t pair[2] = {shapes, shapes};
  std::qsort(pair, 2, sizeof shapes, [](const void* left, const void*) {
    call_through(*static_cast<const std::uint64_t*>(left));
    return 0;
  });
}

// Each two bits of `shapes` choose the next frame.
void call_through(std::uint64_t shapes) {
  constexpr void (*frames[])(std::uint64_t) = {with_plain_frame, with_large_frame, with_realigned_frame,
                                               through_libc};
  if (shapes == 0) return Unwinding::compare_with_libgcc();
  frames[shapes % 4](shapes / 4);
}

TEST_F(Unwinding, AgreesWithLibgccOnFramesOfEveryShape) {
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) call_through(random() % (1 << 20));
  EXPECT_GE(compared, 30);
}

TEST_F(Unwinding, AgreesWithLibgccThroughASignalHandler) {
  const auto earlier = std::signal(SIGUSR1, [](int) { call_through(0b111001); });
  std::raise(SIGUSR1);
  std::signal(SIGUSR1, earlier);
  EXPECT_GE(compared, 1);
}

TEST_F(Unwinding, RubbishRegistersNeverFault) {
  std::mt19937_64 random(1);
  std::vector<std::uint64_t> rubbish(4096);
  const auto code = [&] { return reinterpret_cast<std::uint64_t>(&with_large_frame) + random() % 20'000; };
  const auto data = [&] { return reinterpret_cast<std::uint64_t>(&rubbish[random() % rubbish.size()]); };
  const auto any = [&] {
    return random() % 3 == 0 ? code() : random() % 2 == 0 ? data() : random() >> (random() % 64);
  };
  std::ranges::generate(rubbish, any);
  int cut = 0;
  for (int round = 0; round < 2'000; ++round) {
    arch::Registers registers;
    std::ranges::generate(registers.at, any);
    registers.at[arch::pc] = code();
    cut += walk_from(registers, false) == WalkEnd::cut;
  }
  EXPECT_GT(cut, 1'900);
}

}  // namespace
}  // namespace ov::sampler
