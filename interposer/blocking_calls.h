#pragma once

#include "sampler/blocking.h"

namespace ov::interposer {

// Calls a function that may block, and puts any time off the CPU under it. Leaves errno as the function set
// it.
template <class Function, class... Arguments>
[[gnu::always_inline]] inline auto call_blocking(Function* function, Arguments... arguments) {
  const sampler::BlockingCall call;
  const auto result = function(arguments...);
  call.returned(reinterpret_cast<const void*>(function));
  return result;
}

}  // namespace ov::interposer
