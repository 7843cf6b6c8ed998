#include "interposer/signals/interruptions.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <utility>

namespace ov::interposer {
namespace {

// Each counting function stays bound to one handler for good. So code that reads an action past libc, and
// later restores it or chains to it, reaches the handler that it would have reached. Further handlers are
// installed as they are, and has_uncounted_handlers finds them.
constexpr std::size_t counter_count = 128;
std::atomic<sighandler_t> counter_targets[counter_count];

using FullHandler = void (*)(int, siginfo_t*, void*);

// Ends in a jump, so the handler finds no frame of ours. One that takes a single argument ignores the others.
template <std::size_t number>
void count_and_run(int signal, siginfo_t* info, void* context) {
  ++interruptions.by_application;
  __builtin_bit_cast(FullHandler, counter_targets[number].load(std::memory_order_relaxed))(signal, info,
                                                                                           context);
}

constexpr auto counting_functions = []<std::size_t... numbers>(std::index_sequence<numbers...>) {
  return std::array<FullHandler, counter_count>{count_and_run<numbers>...};
}
(std::make_index_sequence<counter_count>());

}  // namespace

constinit thread_local InterruptionCounts interruptions{};

bool InterruptionWatch::was_ours(AfterStop after_stop) const {
  const bool by_sample = after_stop == AfterStop::restarts && interruptions.by_sample != before_.by_sample;
  if (!by_sample && interruptions.by_wakeup == before_.by_wakeup) return false;
  const int saved = errno;
  const bool is_in_doubt = has_uncounted_handlers();
  errno = saved;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return !is_in_doubt && interruptions.by_application == before_.by_application;
}

sighandler_t counted_handler(sighandler_t handler) {
  if (!is_handler(handler)) return handler;
  for (std::size_t number = 0; number < counter_count; ++number) {
    sighandler_t target = nullptr;
    if (counter_targets[number].compare_exchange_strong(target, handler) || target == handler)
      return __builtin_bit_cast(sighandler_t, counting_functions[number]);
  }
  return handler;
}

sighandler_t counted_handler_target(sighandler_t installed) {
  const auto* const found = std::ranges::find(counting_functions, __builtin_bit_cast(FullHandler, installed));
  return found == counting_functions.end() ? installed
                                           : counter_targets[found - counting_functions.begin()].load();
}

}  // namespace ov::interposer
