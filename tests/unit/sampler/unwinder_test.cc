// The unwinder against libgcc's, on this program's own stacks.
#include "sampler/unwind/unwinder.h"

#include <alloca.h>
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <link.h>
#include <sys/auxv.h>
#include <unwind.h>

#include <csignal>
#include <memory>
#include <random>
#include <set>
#include <thread>

#include "tests/unit/sampler/private_segment.h"

namespace ov::sampler {
namespace {

class Unwinding : public testing::Test {
 public:
  static void SetUpTestSuite() {
    system_info = {.clock_gettime = clock_gettime, .page_size = getauxval(AT_PAGESZ)};
    loader = {reinterpret_cast<std::uint64_t>(_r_debug.r_map), getauxval(AT_PHDR), getauxval(AT_PHNUM),
              getauxval(AT_BASE), getauxval(AT_SYSINFO_EHDR)};
  }

  void SetUp() override {
    current = this;
    by_libgcc.reserve(Path::capacity);
  }

  WalkEnd walk_from(const arch::Registers& registers, bool in_call) {
    const StackBounds unknown{};
    Walk walk{registers, in_call, unknown, 0};
    path->clear();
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
        EXPECT_EQ(path.from_root(depth).location.address(), address - map->l_addr) << depth;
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

#if defined(__x86_64__)
// Frames as Intel's compilers and hand-written kernels make them. Each calls rsi with the argument in rdi.
asm(R"(
  .text
hung_on_rbx:
  .cfi_startproc
  push %rbx
  .cfi_def_cfa_offset 16
  .cfi_offset rbx, -16
  mov %rsp, %rbx
  .cfi_def_cfa_register rbx
  and $-64, %rsp
  call *%rsi
  mov %rbx, %rsp
  pop %rbx
  .cfi_def_cfa rsp, 8
  ret
  .cfi_endproc

saves_by_expression:
  .cfi_startproc
  push %r12
  .cfi_def_cfa_offset 16
  .cfi_offset r12, -16
  mov %rsp, %r12
  .cfi_def_cfa_register r12
  and $-64, %rsp
  push %rbx
  push %rbx
  # rbx is at ((frame address - 16) & -64) - 8.
  .cfi_escape 0x10, 3, 8, 0x40, 0x1c, 0x09, 0xc0, 0x1a, 0x09, 0xf8, 0x22
  xor %ebx, %ebx
  call *%rsi
  pop %rbx
  mov %r12, %rsp
  pop %r12
  .cfi_def_cfa rsp, 8
  ret
  .cfi_endproc
)");
extern "C" void hung_on_rbx(std::uint64_t, void (*)(std::uint64_t));
extern "C" void saves_by_expression(std::uint64_t, void (*)(std::uint64_t));

void with_frame_on_rbx(std::uint64_t shapes) {
  hung_on_rbx(shapes, call_through);
}
void with_frame_on_r12(std::uint64_t shapes) {
  saves_by_expression(shapes, call_through);
}
#else
constexpr auto with_frame_on_rbx = with_plain_frame, with_frame_on_r12 = with_large_frame;
#endif

// Each digit of `shapes`, in base 6, chooses the next frame.
void call_through(std::uint64_t shapes) {
  constexpr void (*frames[])(std::uint64_t) = {with_plain_frame, with_large_frame,  with_realigned_frame,
                                               through_libc,     with_frame_on_rbx, with_frame_on_r12};
  if (shapes == 0) return Unwinding::compare_with_libgcc();
  frames[shapes % 6](shapes / 6);
}

TEST_F(Unwinding, AgreesWithLibgccOnFramesOfEveryShape) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) call_through(random() % (1 << 24));
  EXPECT_GE(compared, 100);
}

TEST_F(Unwinding, AgreesWithLibgccThroughASignalHandler) {
  const auto earlier = std::signal(SIGUSR1, [](int) { call_through(0x123456); });
  std::raise(SIGUSR1);
  std::signal(SIGUSR1, earlier);
  EXPECT_GE(compared, 1);
}

TEST_F(Unwinding, ThreadsThatLearnAtOnceAgreeAndListEachModuleOnce) {
  std::vector<CodeLocation> locations[4];
  std::vector<std::thread> threads;
  std::atomic<std::size_t> ready = 0;
  for (std::vector<CodeLocation>& mine : locations) {
    threads.emplace_back([&] {
      const auto own_path = std::make_unique<Path>();
      own_path->clear();
      for (++ready; ready < std::size(locations);) std::this_thread::yield();
      arch::Registers registers{};
      arch::capture(registers);
      const StackBounds unknown{};
      Walk walk{registers, true, unknown, 0};
      EXPECT_EQ(unwinder->walk(walk, *own_path, shared.segment, SignalsBlocked()), WalkEnd::root);
      for (std::uint32_t depth = 0; depth < own_path->size(); ++depth)
        mine.push_back(own_path->from_root(depth).location);
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::set<std::uint32_t> modules;
  for (const CodeLocation location : locations[0]) modules.insert(location.module());
  EXPECT_EQ(modules.size(), shared.segment.header().modules_used);
  for (const std::vector<CodeLocation>& each : locations) EXPECT_EQ(each, locations[0]);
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
