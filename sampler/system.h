// The kernel, reached without libc: nothing here sets errno, or can be hooked by the application.
#pragma once

#include <sys/syscall.h>

#include <atomic>
#include <cstdint>
#include <ctime>

#include "sampler/arch.h"
#include "sampler/layout.h"
#include "sampler/tick_account.h"

namespace ov::sampler {

// Returns the result, or minus the error number.
template <class... Arguments>
long system_call(long number, Arguments... arguments) {
  const long words[6] = {(long)arguments...};
  return arch::raw_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

// What the sampler knows of the host. Set once, before the first thread starts.
struct SystemInfo {
  int (*clock_gettime)(clockid_t, timespec*);  // libc's own, past any that the application defines.
  std::size_t page_size;
  TickTraits tick;
  // The profiled process, where the kernel has no MADV_WIPEONFORK. Else 0.
  long unwiped_pid;
};
extern SystemInfo system_info;

// A child that ran no fork handler has none of our shared mappings. Usually it finds our private memory
// zeroed, and so never looks for them.
inline bool is_unwiped_child() {
  return system_info.unwiped_pid != 0 && system_call(SYS_getpid) != system_info.unwiped_pid;
}

inline Nanos to_nanos(const timespec& time) {
  return static_cast<Nanos>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

inline timespec to_timespec(Nanos time) {
  return {static_cast<time_t>(time / 1'000'000'000), static_cast<long>(time % 1'000'000'000)};
}

inline Nanos now() {
  timespec time;
  system_info.clock_gettime(CLOCK_MONOTONIC, &time);
  return to_nanos(time);
}

// The calling thread's CPU clocks. `exact` is the scheduler's; the other two advance at each tick.
enum class CpuClock : clockid_t { ticked = -4, ticked_user = -3, exact = -2 };

inline Nanos read_clock(CpuClock clock) {
  timespec time{};
  system_call(SYS_clock_gettime, clock, &time);
  return to_nanos(time);
}

// Zeroed private memory, or null.
char* map_private(std::size_t size);

// Whether the page of this address can be read now.
bool is_readable(std::uint64_t address);
// Reads memory that may not be there.
bool copy_safely(void* to, std::uint64_t from, std::size_t size);
// The same, for memory that another thread may be unloading. Once the program has called dlclose, this may
// borrow a descriptor.
bool copy_unloadable(void* to, std::uint64_t from, std::size_t size);
inline std::atomic<bool> has_called_dlclose;

// Returns when the word no longer holds `value`, after the timeout, or for no reason.
void wait_on(const void* word, std::uint32_t value, Nanos timeout);

// Holding one is what allows a call into the sampler's tables: no handler can then interrupt this thread.
class SignalsBlocked {
 public:
  struct InHandler {};

  SignalsBlocked();
  explicit SignalsBlocked(InHandler) : restore_(false) {}
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked();

  void keep_for_good() { restore_ = false; }

 private:
  std::uint64_t saved_ = 0;
  bool restore_ = true;
};

// Only our own code runs under it, with signals blocked, so no wait for it depends on the application.
class Mutex {
 public:
  struct IfFree {};

  class Held {
   public:
    Held(Mutex& mutex, const SignalsBlocked&);
    // For a handler, which must not wait. The result is false if another thread has the mutex.
    Held(Mutex& mutex, const SignalsBlocked&, IfFree);
    Held(const Held&) = delete;
    ~Held();

    explicit operator bool() const { return is_held_; }

   private:
    Mutex& mutex_;
    bool is_held_ = true;
  };

  void reset_after_fork() { state_ = 0; }

 private:
  std::atomic<std::uint32_t> state_{0};  // Free, held, or held with waiters.
};

}  // namespace ov::sampler
