#include "interposer/now/call_kinds.h"

#include <climits>
#include <string_view>

#include "base/text.h"

namespace ov::interposer {
namespace {

using enum Blocking::Kind;
using Size = Blocking::Size;

struct BlockingRule {
  Blocking blocking;
  char names[400];  // Pointers would need relocating in every process.
};

constexpr BlockingRule blocking_rules[] = {
    {{Blocking::Kind::wait},
     "sem_wait sem_timedwait sem_clockwait msgsnd msgrcv semop semtimedop select pselect poll __poll_chk "
     "ppoll "
     "__ppoll_chk epoll_wait epoll_pwait epoll_pwait2 pause sigsuspend sigtimedwait sleep usleep nanosleep "
     "clock_nanosleep thrd_sleep flock lockf accept accept4 connect aio_suspend system pclose wait4 waitid"},
    {{Blocking::Kind::wait},
     "pthread_join pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait pthread_barrier_wait "
     "pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_mutex_timedlock"},
    {{mutex}, "pthread_mutex_lock"},
    {{Blocking::Kind::read}, "read __read_chk readv recv __recv_chk recvfrom recvmsg splice"},
    {{Blocking::Kind::write, Size::third}, "write send sendto"},
    {{Blocking::Kind::write}, "writev sendmsg sendfile sendfile64"},
    {{stream_read, Size::one, 0}, "getc fgetc __uflow __isoc99_vfscanf"},
    {{stream_read, Size::one, 2}, "fgets getline"},
    {{stream_read, Size::one, 3}, "__fgets_chk getdelim __getdelim"},
    {{stream_read, Size::second_times_third, 3}, "fread"},
    {{stream_write, Size::line, 0}, "vfprintf __vfprintf_chk"},
    {{stream_write, Size::unknown, 0}, "fflush __overflow"},
    {{stream_write, Size::one, 1}, "putc fputc"},
    {{stream_write, Size::line, 1}, "fputs"},
    {{stream_write, Size::second_times_third, 3}, "fwrite"},
    {{stream_write, Size::line, 4}, "puts"},
};

Blocking blocking_by_name(std::uint64_t function) {
  static_assert(static_cast<int>(Hook::count) <= UCHAR_MAX);
  int hook = 0;
  while (hook < static_cast<int>(Hook::count) &&
         reinterpret_cast<std::uint64_t>(next_functions[hook].load(std::memory_order_relaxed)) != function)
    ++hook;
  Blocking found{.hook = static_cast<std::uint8_t>(hook)};
  const std::string_view name = found.name();
  for (const BlockingRule& rule : blocking_rules) {
    for (std::string_view names = rule.names; !names.empty();) {
      if (take_until(names, ' ') == name)
        return {rule.blocking.kind, rule.blocking.size, rule.blocking.stream_at, found.hook};
    }
  }
  return found;
}

}  // namespace

Blocking find_blocking(std::uint64_t function) {
  const auto key = static_cast<std::uint32_t>(function);
  for (std::size_t step = 0; step < known_blocking_size; ++step) {
    std::atomic<std::uint64_t>& entry =
        known_blocking[(first_slot_of(function) + step) % known_blocking_size];
    const std::uint64_t known = entry.load(std::memory_order_relaxed);
    if (static_cast<std::uint32_t>(known) == key)
      return std::bit_cast<Blocking>(static_cast<std::uint32_t>(known >> 32));
    if (known != 0) continue;
    // An entry that another thread overwrites is only looked up again.
    const Blocking found = blocking_by_name(function);
    entry.store(std::uint64_t{std::bit_cast<std::uint32_t>(found)} << 32 | key, std::memory_order_relaxed);
    return found;
  }
  return {};
}

}  // namespace ov::interposer
