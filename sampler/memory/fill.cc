#include "sampler/memory/fill.h"

#include "sampler/thread.h"

namespace ov::sampler::memory {

bool Fill::probe(std::uint64_t size) const {
  Thread* const thread = current_thread();
  if (thread == nullptr) return false;
  const Header& header = thread->process->segment.header();
  if (header.config.ready.load(std::memory_order_acquire) != 0 && header.config.engine != Engine::perf)
    return false;
  const std::uint64_t page = start_ + to_boundary();
  if (!thread->touches.is_probe_due(page, size)) return false;
  unsigned char state = 1;
  const bool is_fresh = system_call(SYS_mincore, page, 1, &state) == 0 && (state & 1) == 0;
  if (is_fresh) thread->touches.forget_probe();
  return is_fresh;
}

[[gnu::noinline]] void Fill::log(std::uint64_t function, std::uint64_t bytes) const {
  Thread* const thread = current_thread();
  // A child of vfork runs on its parent's Thread.
  if (thread == nullptr || system_call(SYS_gettid) != thread->slot->facts.tid) return;
  const SignalsBlocked signals;
  arch::Registers registers{};
  arch::capture(registers);
  thread->on_work_stack(signals, [&] {
    const bool is_long = bytes >= huge_page_bytes;
    Touches::log(*thread,
                 {thread->locate(registers, function, signals), static_cast<std::uint16_t>(current_cpu()),
                  is_long ? TouchRecord::Extent::exact : TouchRecord::Extent::around,
                  is_long ? start_ : start_ + to_boundary(), std::max(bytes, huge_page_bytes),
                  Touches::read_peak(*thread)},
                 now());
  });
}

}  // namespace ov::sampler::memory
