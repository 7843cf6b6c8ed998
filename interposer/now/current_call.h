// Tells the collector which call the thread is in, for as long as it is. See sampler/now/layout.h.
#pragma once

#include <array>
#include <type_traits>

#include "sampler/now/wait_path.h"

namespace ov::interposer {

using FirstArguments = std::array<std::uint64_t, 4>;

template <class... Arguments>
[[gnu::always_inline]] inline FirstArguments first_arguments(Arguments... arguments) {
  const auto word_of = []<class Argument>(const Argument& argument) -> std::uint64_t {
    if constexpr (std::is_pointer_v<Argument>) {
      return reinterpret_cast<std::uint64_t>(argument);
    } else if constexpr (std::is_arithmetic_v<Argument> || std::is_enum_v<Argument>) {
      return static_cast<std::uint64_t>(argument);
    } else {
      return 0;  // AArch64's va_list.
    }
  };
  const std::uint64_t words[sizeof...(arguments) + 4] = {word_of(arguments)...};
  return {words[0], words[1], words[2], words[3]};
}

// Calls nest, as when a signal handler writes while its thread sleeps. Nothing is undone by a destructor,
// since the library has no exceptions: a sample notices a call that was left in another way.
class CurrentCall {
 public:
  // For a function of libc's. Its arguments tell whether it is likely to sleep.
  [[gnu::always_inline]] CurrentCall(const void* function, const FirstArguments& arguments) {
    if (is_shown()) enter_libc(*thread_, sampler::caller_of(function), arguments);
  }
  // For a function that waits.
  [[gnu::always_inline]] CurrentCall(const void* function, sampler::CallKind kind) {
    if (is_shown()) enter_wait(*thread_, sampler::caller_of(function), kind);
  }

  [[gnu::always_inline]] void returned() const {
    // The call may have forked, and returned in the child.
    if (thread_ != nullptr && thread_ == sampler::current_thread()) thread_->slot->call.set_current(outer_);
  }

 private:
  [[gnu::always_inline]] bool is_shown() {
    if (thread_ == nullptr) return false;
    outer_ = thread_->slot->call.current();
    return outer_.kind() != sampler::CallKind::mpi;
  }
  static void enter_libc(sampler::Thread& thread, const sampler::Caller& caller,
                         const FirstArguments& arguments);
  static void enter_wait(sampler::Thread& thread, const sampler::Caller& caller, sampler::CallKind kind);

  sampler::Thread* const thread_ = sampler::current_thread();
  sampler::CallState::Current outer_;
};

}  // namespace ov::interposer
