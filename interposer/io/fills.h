// The calls that read into one buffer, whose pages they may be the first to touch.
#pragma once

#include "interposer/hooks.h"
#include "sampler/memory/fill.h"

namespace ov::interposer::io {

// Whether its second and third arguments are such a buffer and its size.
constexpr bool fills_buffer(Hook hook) {
  using enum Hook;
  return hook == of_read || hook == of_pread || hook == of_pread64 || hook == of___read_chk ||
         hook == of___pread_chk || hook == of___pread64_chk || hook == of_recv || hook == of___recv_chk;
}

// `make` makes the call, and returns the bytes that it read.
template <class Make>
[[gnu::always_inline]] inline long filling(const void* buffer, long size, const void* function, Make make) {
  const sampler::memory::Fill fill(buffer, size);
  const long result = make();
  fill.returned(function, result);
  return result;
}

}  // namespace ov::interposer::io
