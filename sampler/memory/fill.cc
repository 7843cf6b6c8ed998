#include "sampler/memory/fill.h"

#include "sampler/thread.h"

namespace ov::sampler::memory {

bool Fill::probe(std::uint64_t size) const {
  Thread* const thread = Touches::watched_thread();
  const std::uint64_t page = start_ + to_boundary();
  if (thread == nullptr || !thread->touches.is_probe_due(page, size) || !is_fresh(page)) return false;
  thread->touches.forget_probe();
  return true;
}

void Fill::log(std::uint64_t function, std::uint64_t bytes) const {
  Touches::log_buffer(function, start_, bytes, false);
}

}  // namespace ov::sampler::memory
