// What a thread does with a signal of ours: weighs it, finds the call path, and logs the amounts.
#include <bit>
#include <span>

#include "sampler/interrupted.h"
#include "sampler/now/wait_path.h"
#include "sampler/thread.h"

namespace ov::sampler {
namespace {

void count_handler_time(Slot& slot, Nanos duration) {
  // Four buckets to each doubling. The bounds are 256 times the fourth roots of 2, 4 and 8.
  const int doublings = std::bit_width(duration | 1) - 1;
  const Nanos fraction = (duration << 8) >> doublings;
  const std::size_t bucket = doublings * 4 + (fraction >= 304) + (fraction >= 362) + (fraction >= 431);
  ++slot.handler_histogram[std::min(bucket, Slot::histogram_size - 1)];
  slot.handler_time += duration;
}

}  // namespace

void Thread::note_cpu(Nanos cpu, Nanos time) {
  ThreadFacts& facts = slot->facts;
  const std::uint32_t number = sources.switches.is_open() ? sources.switches.cpu() : current_cpu();
  if (number == facts.last_cpu) return;
  append(LeftCpuRecord{facts.last_cpu, cpu - facts.cpu_at_last_move}, time);
  facts.last_cpu = number;
  facts.cpu_at_last_move = cpu;
}

Charge Thread::weigh_signal(SignalCause cause, const ucontext_t& context, Nanos time,
                            const SignalsBlocked& blocked) {
  const bool is_timer = cause == SignalCause::timer;
  const bool is_clock = sources.has_clock_expired(cause);
  if (!is_timer && !is_clock) return {};
  off_cpu.forget_calls_on_cpu();
  // Most samples make no system call: a thread that stayed on its CPU has used all the time that passed.
  const bool has_only_run = !is_timer && !is_catching_up_ && sources.switches.is_open() &&
                            !sources.switches.has_moved_since_update() &&
                            process->segment.header().pauses.total(time) == accounted_pauses_;
  cpu_at_signal_ = slot->facts.cpu + (time - caught_up_at_);
  if (is_clock && register_log.wants_tick(process->segment.header())) ticks.ask_for_tick();
  if (!has_only_run || ticks.needs_clocks(cpu_at_signal_)) {
    cpu_at_signal_ = account_pause(time);
    note_cpu(cpu_at_signal_, time);
  }
  const Nanos cpu = cpu_at_signal_;

  Charge charge;
  if (is_timer) {
    const Nanos system_before = ticked_.system;
    const TickedTime ticked = read_ticks();
    const bool in_system_call = arch::is_in_system_call(context);
    const bool is_in_doubt = !in_system_call && ticked.system > system_before;
    charge = ticks.on_timer(cpu, ticked, in_system_call, !is_in_doubt || touches.has_faulted_often(cpu));
  }
  if (is_clock) charge.user += ticks.on_perf_sample(cpu).user;
  if (charge.user > 0) lower_rate(blocked);
  if (const std::optional<TimerSetting> setting = ticks.take_timer_change(cpu)) {
    if (!is_timer) ticks.restart_ticks(read_ticks());
    sources.set_timer(*setting);
  }
  return charge;
}

void Thread::take_sample(SignalCause cause, const ucontext_t& context, const SignalsBlocked& blocked) {
  on_work_stack(blocked, [&] {
    const Nanos start = now();
    if (cause != SignalCause::timer || sources.engine() == Engine::timer) {
      log.prefetch(register_log.usual_bytes(process->segment.header()));
      walk.prefetch();
    }
    note_sample_in_call(*this, arch::registers_at(context).at[arch::sp], start);
    const bool recording = is_recording(start);
    std::optional<std::uint32_t> node;
    const auto located = [&] {
      if (!node) node = locate(arch::registers_at(context), 0, blocked);
      return *node;
    };

    const Charge charge = weigh_signal(cause, context, start, blocked);
    sources.counters.collect(process->segment, [&](std::uint32_t event, std::uint64_t count) {
      if (recording) record(event_metric(event), located(), count, start);
    });
    if (recording && charge.user > 0) record_time(Metric::user, located(), charge.user, start);
    if (recording && charge.kernel > 0) record_time(Metric::kernel, located(), charge.kernel, start);
    const bool is_tick = cause == SignalCause::timer;
    if (!recording) register_log.skip(cpu_at_signal_);
    if (const Header& header = process->segment.header();
        recording && (charge.user + charge.kernel > 0 || (is_tick && register_log.wants_tick(header)))) {
      located();
      register_log.take(header, log, context, stack, walk.last_path(), *node, cpu_at_signal_, start, is_tick);
    }
    if (recording && charge.unknown > 0) record_unknown(charge.unknown, start);
    if (node) {
      const Nanos duration = now() - start;
      count_handler_time(*slot, duration);
      if (charge.user > 0 && duration > ticks.period())
        record_time(Metric::user, *node, ticks.on_overrun(read_clock(CpuClock::exact)), start);
    }
    apply_config(blocked);
    touches.on_signal(*this, {cause, context, start, charge.kernel > 0, node}, blocked);
    sources.counters.defer(process->segment);
  });
}

void Thread::record_unknown(Nanos amount, Nanos time) {
  record_time(Metric::user, 0, amount, time);
  // Until the collector has answered, the timer only stands in for the perf engine.
  const SamplingConfig& config = process->segment.header().config;
  if (config.ready != 0 && config.engine == Engine::timer) process->segment.count(Loss::ticks_unfair);
}

// The collector comes by at most 0.8 s apart, and a thread may begin to log much more than it did.
void Thread::note_log_level(bool is_logged) {
  const Header& header = process->segment.header();
  if (!is_logged) process->segment.count(Loss::log_full);
  const bool needs_draining = log.is_half_full();
  // Should the id be another process's by now, that one ignores SIGURG.
  const auto collector = static_cast<pid_t>(header.collector_pid);
  if (needs_draining && !has_called_collector_ && collector > 1) system_call(SYS_kill, collector, SIGURG);
  has_called_collector_ = needs_draining;
}

void Thread::log_unlogged(Nanos time) {
  const Phase phase = process->segment.header().phase.load(std::memory_order_relaxed);
  for (; unlogged_count_ > 0; --unlogged_count_) {
    const Unlogged& last = unlogged_[unlogged_count_ - 1];
    if (!log.append(AmountRecord{0, last.metric, phase, last.amount}, time)) return;
  }
}

void Thread::record(Metric metric, std::uint32_t node, std::uint64_t amount, Nanos time) {
  if (unlogged_count_ > 0) log_unlogged(time);
  if (process->linked_mpi.is_watched())
    process->linked_mpi.notice(process->segment, slot->facts.serial, node, time);
  const Phase phase = process->segment.header().phase.load(std::memory_order_relaxed);
  if (append(AmountRecord{node, metric, phase, amount}, time)) return;
  const std::span waiting(unlogged_, unlogged_count_);
  if (const auto same = std::ranges::find(waiting, metric, &Unlogged::metric); same != waiting.end()) {
    same->amount += amount;
  } else if (unlogged_count_ < std::size(unlogged_)) {
    unlogged_[unlogged_count_++] = {metric, amount};
  }
}

}  // namespace ov::sampler
