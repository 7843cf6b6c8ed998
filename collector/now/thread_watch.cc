#include "collector/now/thread_watch.h"

namespace ov::collector {
namespace {

using sampler::CallKind;

// A thread that was sampled this recently is taken to run, without asking the kernel.
constexpr Nanos fresh_sample = 200 * millisecond;
// Readings that are closer, as when the job is killed, say nothing about rates.
constexpr Nanos shortest_rated_span = 200 * millisecond;
// A thread is busy from this share of a CPU.
constexpr double busy_cpu_share = 0.1;
// Samples and preemption put a gap before a few of the polls in even the tightest loop.
constexpr std::uint32_t polls_for_each_gap = 50;
// Between polls, a loop that sleeps uses no more CPU time than this.
constexpr Nanos most_cpu_for_sleepy_poll = 100'000;

bool has_fresh_sample(const ThreadReading& reading) {
  return reading.sampled_at + fresh_sample > reading.time;
}

}  // namespace

bool ThreadWatch::only_polls(const ThreadReading& reading) const {
  if (reading.failed_polls == 0 || last_.failed_polls == 0 || reading.poll_runs != last_.poll_runs)
    return false;
  const std::uint64_t polls = reading.failed_polls - last_.failed_polls;
  if (reading.time - last_.time < shortest_rated_span || reading.calls == last_.calls)
    return result_.state == ThreadState::polling && (polls > 0 || !has_fresh_sample(reading));
  if (polls == 0) return false;
  const bool is_tight =
      std::uint64_t{reading.spaced_polls - last_.spaced_polls} * polls_for_each_gap <= polls;
  // The reading may fall between a poll and its sleep.
  const bool sleeps_between = reading.calls - last_.calls + 2 >= 2 * polls && reading.cpu > last_.cpu &&
                              reading.cpu - last_.cpu <= (polls + 1) * most_cpu_for_sleepy_poll;
  return is_tight || sleeps_between;
}

ThreadWatch::Result ThreadWatch::in_call(const ThreadReading& reading, bool has_unseen_work,
                                         const std::function<KernelState()>& ask_kernel) const {
  const CallKind kind = reading.current.kind();
  const bool is_same_call = reading.calls == last_.calls && result_.is_in_call;
  Result found{.state = kind == CallKind::region_end ? ThreadState::region_end : ThreadState::waiting,
               .node = reading.current.node(),
               .since = is_same_call ? result_.since : std::max(last_.time, reading.active_at),
               .is_in_call = true};
  if (kind == CallKind::mpi) return found;
  // It spins, or it runs OpenMP's tasks or a signal handler. Its samples tell which.
  if (reading.sampled_at > reading.active_at && has_fresh_sample(reading)) {
    found.state = ThreadState::running;
    found.node = 0;
    return found;
  }
  found.since = std::max(found.since, reading.sampled_at);
  if (has_unseen_work && is_same_call && ask_kernel() == KernelState::runnable) {
    found.state = ThreadState::running;
    found.since = reading.time;
  }
  return found;
}

ThreadWatch::Result ThreadWatch::outside_calls(const ThreadReading& reading,
                                               const std::function<KernelState()>& ask_kernel) const {
  const bool has_moved = reading.calls != last_.calls || reading.sampled_at != last_.sampled_at ||
                         reading.active_at != last_.active_at;
  const KernelState kernel = has_fresh_sample(reading) ? KernelState::runnable : ask_kernel();
  ThreadState state = kernel == KernelState::sleeping  ? ThreadState::asleep
                      : kernel == KernelState::stopped ? ThreadState::stopped
                                                       : ThreadState::running;
  if (kernel == KernelState::unknown && !has_moved && !result_.is_in_call) state = result_.state;
  if (state == result_.state && !result_.is_in_call && (state == ThreadState::running || !has_moved))
    return {.state = state, .since = result_.since};
  return {.state = state, .since = std::max({last_.time, reading.sampled_at, reading.active_at})};
}

const ThreadWatch::Result& ThreadWatch::update(const ThreadReading& reading, bool has_unseen_work,
                                               const std::function<KernelState()>& ask_kernel) {
  Result found;
  if (only_polls(reading)) {
    found = {.state = ThreadState::polling,
             .node = reading.poll_node,
             .since = result_.state == ThreadState::polling ? result_.since : last_.time,
             .is_in_call = true};
  } else if (reading.current.kind() != CallKind::none) {
    found = in_call(reading, has_unseen_work, ask_kernel);
  } else {
    found = outside_calls(reading, ask_kernel);
  }
  found.since = std::min(found.since, reading.time);
  const Nanos span = reading.time - std::min(reading.time, last_.time);
  const Nanos cpu = reading.cpu - std::min(reading.cpu, last_.cpu);
  found.is_busy = (span < shortest_rated_span && result_.is_busy) || has_fresh_sample(reading) ||
                  static_cast<double>(cpu) > busy_cpu_share * static_cast<double>(span);
  last_ = reading;
  return result_ = found;
}

}  // namespace ov::collector
