// std::future, std::latch and Rust's locks sleep through syscall(2), and through no other function of libc's.
// Programs also close descriptors through it.
#include <linux/futex.h>

#include "interposer/hooks.h"
#include "interposer/io/counted_calls.h"
#include "interposer/now/current_call.h"
#include "interposer/process.h"

namespace ov::interposer {
namespace {

using SystemCall = long(long, long, long, long, long, long, long);

[[gnu::noinline]] long wait_on_futex(SystemCall* function, long a, long b, long c, long e, long f) {
  const CurrentCall current(reinterpret_cast<const void*>(function), sampler::CallKind::blocking);
  const long result = function(SYS_futex, a, b, c, 0, e, f);
  current.returned();
  return result;
}

[[gnu::noinline]] long free_descriptor(int descriptor, SystemCall* function, long number, long a, long b,
                                       long c) {
  return io::replacing(descriptor, [&] { return function(number, a, b, c, 0, 0, 0); });
}

bool is_plain_fork(long number, long flags, long stack) {
#if defined(SYS_fork)
  if (number == SYS_fork) return true;
#endif
  return number == SYS_clone && static_cast<int>(flags) == SIGCHLD && stack == 0;
}

}  // namespace

OV_WRAP(long, syscall, long number, long a, long b, long c, long d, long e, long f) {
  auto* const function = reinterpret_cast<SystemCall*>(
      next_functions[static_cast<int>(Hook::of_syscall)].load(std::memory_order_relaxed));
  // An allocator may make system calls as it starts, when the loader must not be asked for libc's function.
  if (function == nullptr) return with_errno(sampler::system_call(number, a, b, c, d, e, f));
  if (const std::optional<int> freed = io::descriptor_freed_by(number, a, b))
    return free_descriptor(*freed, function, number, a, b, c);
  if (is_plain_fork(number, a, b))
    return fork_without_handlers(__builtin_bit_cast(long (*)(long, long, long, long, long, long), function),
                                 number, a);
  const int operation = static_cast<int>(b) & FUTEX_CMD_MASK;
  const bool waits_untimed =
      number == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && d == 0;
  return waits_untimed ? wait_on_futex(function, a, b, c, e, f) : function(number, a, b, c, d, e, f);
}

}  // namespace ov::interposer
