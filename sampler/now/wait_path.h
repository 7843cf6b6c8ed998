// Finds a call's node for the thread's CallState. wait_sites.h says what that may cost.
#pragma once

#include "sampler/calls/call_sites.h"

namespace ov::sampler {

// False if there is no memory for them.
bool map_wait_sites(Thread& thread);
std::uint32_t learn_wait_path(Thread& thread, const Caller& caller, std::uint64_t key);

// 0 if the path is unknown. `may_unwind()` is asked if it is new.
template <class MayUnwind>
[[gnu::always_inline]] inline std::uint32_t wait_path(Thread& thread, const Caller& caller,
                                                      MayUnwind may_unwind) {
  if (thread.walk.python.is_key_too_slow()) [[unlikely]]
    return 0;
  const bool is_first = thread.waits.sites == nullptr;
  if (is_first && (!may_unwind() || !map_wait_sites(thread))) [[unlikely]]
    return 0;
  const CallSites::Access access(*thread.waits.sites, thread);
  if (!access) return 0;
  const CallSites::Lookup site = thread.waits.sites->find(thread, caller);
  if (site.is_known) [[likely]]
    return site.node;
  return is_first || may_unwind() ? learn_wait_path(thread, caller, site.key) : 0;
}

// The same for a call that is likely to sleep.
std::uint32_t path_of_wait(Thread& thread, const Caller& caller);

// For the handler.
void note_sample_in_call(Thread& thread, std::uint64_t stack_pointer, Nanos time);

}  // namespace ov::sampler
