#include "interposer/signals/stack.h"

#include <sys/auxv.h>

#include <cerrno>
#include <csignal>

#include "interposer/hooks.h"
#include "interposer/process.h"

namespace ov::interposer {
namespace {

using sampler::system_call;

constexpr stack_t no_stack{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};

thread_local stack_t our_stack = no_stack;
thread_local stack_t wanted_stack = no_stack;

// Our handler moves to a stack of its own almost at once, so it needs little more than the kernel's frame.
bool has_room_for_sample(const stack_t& stack) {
  constexpr unsigned long at_minsigstksz = 51;
  constexpr std::size_t usual_frame = 5120, handler_frames = 1024;
  const int saved = errno;
  const std::size_t frame = getauxval(at_minsigstksz);
  errno = saved;
  return (stack.ss_flags & SS_DISABLE) == 0 &&
         stack.ss_size >= (frame != 0 ? frame : usual_frame) + handler_frames;
}

void choose_stack() {
  if (!has_room_for_sample(wanted_stack)) system_call(SYS_sigaltstack, &our_stack, 0);
}

}  // namespace

void offer_signal_stack(char* stack, std::size_t size) {
  if (our_stack.ss_sp == nullptr) system_call(SYS_sigaltstack, 0, &wanted_stack);
  our_stack = {.ss_sp = stack, .ss_flags = 0, .ss_size = size};
  choose_stack();
}

bool is_on_applications_signal_stack() {
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  return here - reinterpret_cast<std::uintptr_t>(wanted_stack.ss_sp) < wanted_stack.ss_size;
}

bool drop_signal_stack() {
  our_stack = no_stack;
  return has_room_for_sample(wanted_stack) || system_call(SYS_sigaltstack, &wanted_stack, 0) == 0;
}

OV_WRAP(int, sigaltstack, const stack_t* stack, stack_t* old) {
  if (our_stack.ss_sp == nullptr || !is_own_memory()) return OV_NEXT(sigaltstack)(stack, old);
  const stack_t asked = stack != nullptr ? *stack : no_stack;
  // The kernel checks the request, and no sample comes before we have overruled it.
  const sampler::SignalsBlocked blocked;
  stack_t before;
  if (OV_NEXT(sigaltstack)(stack != nullptr ? &asked : nullptr, &before) != 0) return -1;
  if (before.ss_sp == our_stack.ss_sp) {
    const int running = before.ss_flags & SS_ONSTACK;
    before = wanted_stack;
    if ((before.ss_flags & SS_DISABLE) == 0) before.ss_flags |= running;
  }
  if (old != nullptr) *old = before;
  if (stack == nullptr) return 0;
  wanted_stack = (asked.ss_flags & SS_DISABLE) != 0 ? no_stack : asked;
  choose_stack();
  return 0;
}

}  // namespace ov::interposer
