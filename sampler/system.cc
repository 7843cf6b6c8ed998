#include "sampler/system.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/uio.h>

#include <cerrno>
#include <csignal>
#include <cstring>

namespace ov::sampler {

SystemInfo system_info;

char* map_private(std::size_t size) {
  const long address = system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address < 0) return nullptr;
  system_call(SYS_madvise, address, size, MADV_NOHUGEPAGE);
  return reinterpret_cast<char*>(address);
}

// rt_sigprocmask reads its argument before it rejects the invalid `how`.
bool is_readable(std::uint64_t address) {
  return address >= 4096 && system_call(SYS_rt_sigprocmask, -1, address & ~std::uint64_t{7}, 0, 8) == -EINVAL;
}

static bool copy_memory(void* to, std::uint64_t from, std::size_t size, bool is_unloadable) {
  const iovec local{to, size};
  const iovec remote{reinterpret_cast<void*>(from), size};
  const long copied = system_call(SYS_process_vm_readv, system_call(SYS_gettid), &local, 1, &remote, 1, 0);
  if (copied >= 0 || copied == -EFAULT) return copied == static_cast<long>(size);

  // Containers may forbid that call. The next best is to look first, and to have the kernel copy what may be
  // unloaded in between.
  if (from + size < from) return false;
  for (std::uint64_t page = from & ~std::uint64_t{4095}; page < from + size; page += 4096) {
    if (!is_readable(page)) return false;
  }
  const long memory =
      is_unloadable ? system_call(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_RDONLY | O_CLOEXEC) : -1;
  if (memory < 0) return std::memcpy(to, remote.iov_base, size), true;
  const long read = system_call(SYS_pread64, memory, to, size, from);
  system_call(SYS_close, memory);
  return read == static_cast<long>(size);
}

bool copy_safely(void* to, std::uint64_t from, std::size_t size) {
  return copy_memory(to, from, size, false);
}

bool copy_unloadable(void* to, std::uint64_t from, std::size_t size) {
  return copy_memory(to, from, size, has_called_dlclose.load(std::memory_order_relaxed));
}

void wait_on(const void* word, std::uint32_t value, Nanos timeout) {
  const timespec time = to_timespec(timeout);
  system_call(SYS_futex, word, FUTEX_WAIT, value, &time);
}

SignalsBlocked::SignalsBlocked() {
  const std::uint64_t all = ~std::uint64_t{0};
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &saved_, sizeof all);
}

SignalsBlocked::~SignalsBlocked() {
  if (restore_) system_call(SYS_rt_sigprocmask, SIG_SETMASK, &saved_, 0, sizeof saved_);
}

Mutex::Held::Held(Mutex& mutex, const SignalsBlocked&) : mutex_(mutex) {
  std::uint32_t free = 0;
  if (mutex_.state_.compare_exchange_strong(free, 1, std::memory_order_acquire)) return;
  while (mutex_.state_.exchange(2, std::memory_order_acquire) != 0) {
    system_call(SYS_futex, &mutex_.state_, FUTEX_WAIT_PRIVATE, 2, 0);
  }
}

Mutex::Held::Held(Mutex& mutex, const SignalsBlocked&, IfFree) : mutex_(mutex) {
  std::uint32_t free = 0;
  is_held_ = mutex_.state_.compare_exchange_strong(free, 1, std::memory_order_acquire);
}

Mutex::Held::~Held() {
  if (is_held_ && mutex_.state_.exchange(0, std::memory_order_release) == 2) {
    system_call(SYS_futex, &mutex_.state_, FUTEX_WAKE_PRIVATE, 1);
  }
}

}  // namespace ov::sampler
