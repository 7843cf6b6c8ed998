// What a signal of ours does.
#include <bit>
#include <utility>

#include "sampler/thread.h"

namespace ov::sampler {
namespace {

constexpr int trap_perf = 6;  // TRAP_PERF, which older headers lack, as they do si_perf_data.

std::uint64_t perf_data(const siginfo_t& info) {
  std::uint64_t data = 0;
  __builtin_memcpy(&data, reinterpret_cast<const char*>(&info.si_addr) + sizeof(void*), sizeof data);
  return data;
}

struct Charge {
  Nanos user = 0;
  Nanos kernel = 0;
};

// The kernel's own count of system time grows at each tick that finds the thread in the kernel, and the
// signal comes when that system call or fault returns. So the growth belongs to the interrupted stack.
Charge account_tick(Thread& thread, Nanos time) {
  ThreadFacts& facts = thread.slot->facts;
  const Nanos cpu = thread.account_pause(time);
  const Nanos passed = cpu - thread.cpu_at_tick;
  const Nanos ticked_user = read_clock(CpuClock::ticked_user);
  const Nanos user = ticked_user - thread.ticked_user;
  const Nanos ticked = system_info.timers_see_kernel ? read_clock(CpuClock::ticked) : thread.ticked + user;
  const Nanos kernel = std::max(ticked - thread.ticked, user) - user;
  thread.cpu_at_tick = cpu;
  thread.quick_call = 0;
  thread.ticked_user = ticked_user;
  thread.ticked += user + kernel;

  if (!thread.is_recording(time)) return {};
  facts.ticked_user += user;
  if (const std::uint32_t cpu_number = current_cpu(); cpu_number != facts.last_cpu) {
    thread.log(EntryKind::left_cpu, facts.last_cpu, (cpu - facts.cpu_at_last_move) / 1000, time, 0);
    facts.last_cpu = cpu_number;
    facts.cpu_at_last_move = cpu;
  }
  // What the timer had not yet charged when the perf event took over would otherwise be lost.
  if (thread.clock.is_open()) return {.user = std::exchange(thread.user_carry, 0), .kernel = kernel};
  if (user + kernel == 0) return {};

  // The timer is the whole engine: its samples weigh the time that really passed.
  const Nanos seen = system_info.timers_see_kernel ? passed : user;
  const auto in_kernel = static_cast<Nanos>(static_cast<double>(seen) * static_cast<double>(kernel) /
                                            static_cast<double>(user + kernel));
  thread.user_carry += seen - std::min(seen, in_kernel);
  Charge charge{.kernel = in_kernel};
  // The rate is counted in whole ticks, and on from the last thread here, so that a short one has its chance.
  thread.ticks_unsampled += user;
  if (user > 0 && thread.ticks_unsampled + user / 2 >= thread.period) {
    thread.ticks_unsampled = 0;
    std::swap(charge.user, thread.user_carry);
  }
  return charge;
}

void count_handler_time(Slot& slot, Nanos duration) {
  // Four buckets to each doubling. The bounds are 256 times the fourth roots of 2, 4 and 8.
  const int doublings = std::bit_width(duration | 1) - 1;
  const Nanos fraction = (duration << 8) >> doublings;
  const std::size_t bucket = doublings * 4 + (fraction >= 304) + (fraction >= 362) + (fraction >= 431);
  ++slot.handler_histogram[std::min(bucket, Slot::histogram_size - 1)];
  slot.handler_time += duration;
}

void record_sample(Thread& thread, bool is_tick, const ucontext_t& context, const SignalsBlocked& blocked) {
  const Nanos start = now();
  if (!is_tick || !thread.clock.is_open()) thread.prefetch();
  const bool recording = thread.is_recording(start);
  std::uint32_t node = 0;
  bool located = false;
  const auto locate = [&] {
    if (!located) node = thread.locate(arch::registers_at(context), 0, blocked);
    located = true;
    return node != 0;
  };

  Charge charge;
  if (is_tick || !thread.has_timer) charge = account_tick(thread, start);
  // Without a timer the clocks are still kept, but this stack is not the one that entered the kernel.
  if (!is_tick) charge = {};
  if (thread.counters.empty()) {
    if (!is_tick) charge.user = thread.period;
  } else {
    // Signals of one number merge while pending, so the rings say what happened.
    thread.counters.collect(thread.process->segment, [&](std::uint32_t event, std::uint64_t count) {
      if (recording && locate()) thread.log(EntryKind::event, node, count, start, event);
    });
    if (thread.clock.is_open()) {
      thread.clock.drain([&](const perf_event_header& header, const std::uint64_t*) {
        if (header.type == PERF_RECORD_SAMPLE) charge.user = thread.period;
      });
    }
  }
  if (recording && charge.user + charge.kernel > 0 && locate()) {
    thread.log_time(EntryKind::user, node, charge.user, start);
    thread.log_time(EntryKind::kernel, node, charge.kernel, start);
  }
  if (located) count_handler_time(*thread.slot, now() - start);
  if (is_tick) thread.apply_config(blocked);
}

}  // namespace

bool Thread::is_sample(int signal, const siginfo_t& info, const Thread* thread) {
  if (signal == SIGTRAP) return info.si_code == trap_perf && perf_data(info) == signal_mark;
  if (info.si_code == SI_TIMER)
    return reinterpret_cast<std::uint64_t>(info.si_value.sival_ptr) == signal_mark;
  if (info.si_code != POLL_IN) return false;
  return thread == nullptr || info.si_fd == thread->clock.former_descriptor() ||
         thread->counters.raised(info.si_fd);
}

void Thread::take_sample(int signal, const siginfo_t& info, const ucontext_t& context,
                         const SignalsBlocked& blocked) {
  signals_taken.store(signals_taken.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  const bool is_tick = signal == SIGURG && info.si_code == SI_TIMER;
  on_work_stack(blocked, [&] { record_sample(*this, is_tick, context, blocked); });
}

}  // namespace ov::sampler
