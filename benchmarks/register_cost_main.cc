// Prints the nanoseconds that logging the registers adds to a sample, for a small and a large frame, each
// with its memory in the first cache, in the last, and in none.
//
// Samples with and without registers alternate, and each figure is the difference of their medians.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <vector>

#include "sampler/loops/register_log.h"

namespace ov::benchmarks {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::uint32_t log_words = 7900;
constexpr std::size_t stack_words = 4096;
// The walk of the stack comes between the prefetch and the copy.
constexpr auto walk_time = 500ns;

struct SampledThread {
  sampler::Header header;
  sampler::Slot slot;
  std::uint64_t ring[log_words];
  std::uint64_t stack[stack_words];
  sampler::LogWriter log;
  sampler::RegisterLog registers;
  sampler::Path path;
};

// With the stores that it leaves pending.
double nanoseconds_of(const auto& work) {
  const Clock::time_point start = Clock::now();
  work();
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

double sample_ns(SampledThread& thread, std::size_t frame_words, bool has_registers) {
  const auto low = reinterpret_cast<std::uint64_t>(thread.stack), sp = low + 1024;
  const sampler::StackBounds bounds{low, low + sizeof thread.stack};
  // What any sample touches: the kernel writes the context, and the walk reads a return address.
  ucontext_t context{};
#ifdef __x86_64__
  context.uc_mcontext.gregs[REG_RSP] = static_cast<greg_t>(sp);
#else
  context.uc_mcontext.sp = sp;
#endif
  thread.header.register_level = has_registers ? 0 : 255;
  thread.slot.tail = thread.slot.head.load();
  thread.registers.skip(0);
  Clock::now();

  const double prefetch =
      nanoseconds_of([&] { thread.log.prefetch(thread.registers.usual_bytes(thread.header)); });
  thread.path.clear();
  thread.path.push({.sp = sp});
  thread.path.push({.sp = sp + 8 * frame_words});
  *reinterpret_cast<volatile std::uint64_t*>(sp + 8 * frame_words - 8);
  for (const Clock::time_point end = Clock::now() + walk_time; Clock::now() < end;) continue;
  return prefetch + nanoseconds_of([&] {
           thread.log.append(sampler::AmountRecord{}, 0);
           thread.registers.take(thread.header, thread.log, context, bounds, thread.path, 1, 0, 0, false);
         });
}

// The program sweeps this many bytes between two samples.
double added_ns(std::size_t frame_words, std::size_t swept_bytes, std::size_t rounds) {
  const auto thread = std::make_unique<SampledThread>();
  thread->log.attach(&thread->slot, {.log_words = log_words}, 0);
  thread->registers.start(0, 1);
  std::vector<char> data(swept_bytes, 1);
  std::vector<double> times[2];
  for (std::size_t i = 0; i < 2 * rounds; ++i) {
    for (std::size_t at = 0; at < data.size(); at += 64) *static_cast<volatile char*>(&data[at]) = 0;
    times[i % 2].push_back(sample_ns(*thread, frame_words, i % 2 == 1));
  }
  for (std::vector<double>& each : times) std::ranges::sort(each);
  return times[1][rounds / 2] - times[0][rounds / 2];
}

}  // namespace
}  // namespace ov::benchmarks

int main() {
  using ov::benchmarks::added_ns;
  for (const auto& [name, words] : {std::pair("small", 16), std::pair("large", 1024)}) {
    std::printf("%s_first %.0f\n", name, added_ns(words, 0, 5001));
    std::printf("%s_last %.0f\n", name, added_ns(words, 4 << 20, 501));
    std::printf("%s_none %.0f\n", name, added_ns(words, 128 << 20, 51));
  }
}
