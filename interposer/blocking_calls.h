#pragma once

#include "interposer/now/current_call.h"
#include "sampler/blocking.h"

namespace ov::interposer {

// Calls a function that may block, and puts any time off the CPU under it. Leaves errno as the function set
// it.
template <class Function, class... Arguments>
[[gnu::always_inline]] inline auto call_blocking(Function* function, Arguments... arguments) {
  const CurrentCall current(reinterpret_cast<const void*>(function), first_arguments(arguments...));
  const sampler::BlockingCall call;
  const auto result = function(arguments...);
  current.returned();
  call.returned(reinterpret_cast<const void*>(function));
  return result;
}

}  // namespace ov::interposer
