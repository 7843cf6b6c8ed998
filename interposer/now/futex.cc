// std::future, std::latch and Rust's locks sleep through syscall(2), and through no other function of libc's.
#include <linux/futex.h>

#include <cerrno>

#include "interposer/hooks.h"
#include "interposer/now/current_call.h"

namespace ov::interposer {
namespace {

using SystemCall = long(long, long, long, long, long, long, long);

[[gnu::noinline]] long wait_on_futex(SystemCall* function, long a, long b, long c, long e, long f) {
  const CurrentCall current(reinterpret_cast<const void*>(function), sampler::CallKind::blocking);
  const long result = function(SYS_futex, a, b, c, 0, e, f);
  current.returned();
  return result;
}

// An allocator may make system calls as it starts, when the loader must not be asked for libc's function.
[[gnu::noinline]] long call_kernel(long number, long a, long b, long c, long d, long e, long f) {
  constexpr long last_error = -4095;
  const long result = sampler::system_call(number, a, b, c, d, e, f);
  if (result >= 0 || result < last_error) return result;
  errno = static_cast<int>(-result);
  return -1;
}

}  // namespace

OV_WRAP(long, syscall, long number, long a, long b, long c, long d, long e, long f) {
  auto* const function = reinterpret_cast<SystemCall*>(
      next_functions[static_cast<int>(Hook::of_syscall)].load(std::memory_order_relaxed));
  if (function == nullptr) return call_kernel(number, a, b, c, d, e, f);
  const int operation = static_cast<int>(b) & FUTEX_CMD_MASK;
  const bool waits_untimed =
      number == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && d == 0;
  return waits_untimed ? wait_on_futex(function, a, b, c, e, f) : function(number, a, b, c, d, e, f);
}

}  // namespace ov::interposer
