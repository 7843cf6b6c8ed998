// Makes a call again if only a signal of ours interrupted it. interruptions.h says how that can happen.
#pragma once

#include <cerrno>

#include "interposer/blocking_calls.h"
#include "interposer/signals/actions.h"
#include "interposer/signals/interruptions.h"

namespace ov::interposer {

// For a call that returns -1 and sets errno. Some return an int, so only the low half counts.
inline constexpr auto failed_with_eintr = [](auto result) {
  return static_cast<int>(result) == -1 && errno == EINTR;
};

// `attempt(waited)` makes the call for what is left of its time. Without `is_timed`, `waited` stays 0.
template <class Attempt, class Test = decltype(failed_with_eintr)>
[[gnu::always_inline]] inline auto wait_past_samples(AfterStop after_stop, bool is_timed, Attempt attempt,
                                                     Test is_interrupted = failed_with_eintr) {
  is_timed = is_timed && taken_signals() != 0;
  const sampler::Nanos start = is_timed ? sampler::now() : 0;
  const int saved = errno;
  for (sampler::Nanos waited = 0;; waited = is_timed ? sampler::now() - start : 0) {
    const InterruptionWatch watch;
    const auto result = attempt(waited);
    if (!is_interrupted(result) || !watch.was_ours(after_stop)) [[likely]]
      return result;
    errno = saved;
  }
}

// For a call whose arguments are as good the second time.
template <class Function, class... Arguments>
[[gnu::always_inline]] inline auto call_past_samples(AfterStop after_stop, Function* function,
                                                     Arguments... arguments) {
  return wait_past_samples(
      after_stop, false, [&](sampler::Nanos) __attribute__((always_inline)) {
        return call_blocking(function, arguments...);
      });
}

}  // namespace ov::interposer
