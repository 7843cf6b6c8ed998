// The life of a thread, and its clocks.
#include "sampler/thread.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "sampler/instances/named_regions.h"

namespace ov::sampler {
namespace {

// How long after a process's start the collector's answer is worth waiting for.
constexpr Nanos config_due = 500'000'000;

// The second figure of schedstat is the time spent waiting for a CPU. The kernel gives 0 for the third, the
// number of turns on a CPU, where it doesn't measure them.
Nanos read_preempted_time(Process& process, const SignalsBlocked& blocked) {
  const Mutex::Held held(process.descriptor_mutex, blocked);
  const long fd = system_call(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  if (fd < 0) return unknown_time;
  char text[80];
  const long size = system_call(SYS_pread64, fd, text, sizeof text, 0);
  std::uint64_t figures[3] = {};
  std::size_t figure = 0;
  for (long i = 0; i < size && figure < 3; ++i) {
    if (text[i] >= '0' && text[i] <= '9') {
      figures[figure] = figures[figure] * 10 + (text[i] - '0');
    } else {
      ++figure;
    }
  }
  // If it read as anything else, another thread has closed it, and the number may be the application's now.
  if (figure == 3) system_call(SYS_close, fd);
  return figure == 3 && figures[2] > 0 ? figures[1] : unknown_time;
}

// A thread that never blocked was waiting for a CPU whenever it was not on one, which saves reading /proc.
Nanos final_preempted_time(const ThreadFacts& facts, Process& process, const SignalsBlocked& blocked) {
  rusage usage{};
  system_call(SYS_getrusage, RUSAGE_THREAD, &usage);
  if (usage.ru_nvcsw != 0 || facts.cpu_before != 0) return read_preempted_time(process, blocked);
  return std::max(facts.end - facts.start, facts.cpu) - facts.cpu;
}

TickedTime read_ticked_time() {
  const Nanos user = read_clock(CpuClock::ticked_user);
  return {user, std::max(read_clock(CpuClock::ticked), user) - user};
}

}  // namespace

constinit thread_local Thread* this_thread = nullptr;

void Thread::attach(Process& owner, Slot& shared) {
  process = &owner;
  slot = &shared;
  log.attach(slot, owner.segment.geometry(), owner.segment.header().start);
}

void Thread::start(const ThreadStart& start, const SignalsBlocked& blocked) {
  Segment& segment = process->segment;
  stack = start.stack;
  team = {};
  const Nanos cpu = start.is_new ? 0 : read_clock(CpuClock::exact);
  ticked_ = start.is_new ? TickedTime{} : read_ticked_time();
  accounted_time_ = caught_up_at_ = start.time;
  accounted_cpu_ = cpu;
  accounted_pauses_ = segment.header().pauses.total(start.time);
  cpu_in_pauses_at_ticks_ = unlogged_count_ = 0;
  off_cpu.start(start.time, cpu);
  walk.start();
  slot->call.set_current({});
  slot->call.failed_polls = 0;
  slot->call.sampled_at = slot->call.active_at = 0;
  touches.start(*this, start.is_new, start.time);

  ThreadFacts& facts = slot->facts;
  facts = {.serial = process->next_serial++,
           .tid = static_cast<std::uint32_t>(system_call(SYS_gettid)),
           .omp_thread = -1,
           .last_cpu = current_cpu(),
           .start = start.time,
           .paused_before = accounted_pauses_,
           .cpu_before = cpu,
           .cpu = cpu,
           .cpu_at_last_move = cpu,
           .preempted_before = start.is_new ? 0 : read_preempted_time(*process, blocked)};
  on_work_stack(blocked, [&] {
    facts.entry_node = segment.child(0, process->unwinder.frame_at(start.entry, segment, blocked));
  });
  append(ThreadBeginRecord{facts.serial}, start.time);
  slot->owner.store(facts.serial + 1, std::memory_order_release);
  active = true;
  this_thread = this;
  open_sources(blocked);
}

void Thread::start_timer() {
  ticks.start(system_info.tick, process->segment.header().wanted_period, slot->facts.cpu, ticked_,
              mix(accounted_time_) >> 16);
  falling_rate_.start(process->segment.header().is_rate_fixed);
  register_log.start(slot->facts.cpu, mix(accounted_time_));
  sources.start(*process, sample_signal);
  slot->facts.engine = std::max(slot->facts.engine, sources.engine());
}

void Thread::open_sources(const SignalsBlocked& blocked) {
  start_timer();
  // With no tick to come, or with events that count from the first instruction, this can't be left for later.
  // A collector that is lost holds up only the threads of a young process.
  const Header& header = process->segment.header();
  const SamplingConfig& config = header.config;
  if (const Nanos age = sources.has_timer() ? config_due : now() - header.start; age < config_due) {
    wait_on(&config.ready, 0, config_due - age);
  }
  if (config.ready.load(std::memory_order_acquire) != 0 &&
      (!sources.has_timer() || config.source_count > 0)) {
    open_events(Mutex::Held(process->descriptor_mutex, blocked));
  }
  if (slot->facts.engine == Engine::none) process->segment.count(Loss::thread_unsampled);
}

void Thread::apply_config(const SignalsBlocked& blocked) {
  if (sources.has_opened_events() ||
      process->segment.header().config.ready.load(std::memory_order_acquire) == 0)
    return;
  if (const Mutex::Held held(process->descriptor_mutex, blocked, Mutex::IfFree()); held) open_events(held);
}

void Thread::open_events(const Mutex::Held& descriptor_mutex) {
  sources.open_events(*process, descriptor_mutex);
  if (sources.engine() != Engine::perf) return;
  ticks.start_perf(perf_period(process->segment.header().config), read_clock(CpuClock::exact));
  slot->facts.engine = Engine::perf;
  if (sources.switches.is_open()) slot->facts.sees_switches = true;
}

// Right after a sample, so that no part of a period is lost.
void Thread::lower_rate(const SignalsBlocked& blocked) {
  const ThreadFacts& facts = slot->facts;
  const Nanos age = cpu_at_signal_ - std::min(cpu_at_signal_, facts.cpu_before + facts.cpu_in_pauses);
  if (!falling_rate_.is_due(age)) return;
  const Mutex::Held held(process->descriptor_mutex, blocked, Mutex::IfFree());
  if (!held) return;
  const Nanos period = falling_rate_.take_period(age, process->segment.header().wanted_period, mix(now()));
  if (sources.engine() != Engine::perf || sources.set_clock_period(period, *process, held))
    ticks.set_period(period);
}

bool Thread::change_signal(const SignalsBlocked& blocked) {
  const Mutex::Held held(process->descriptor_mutex, blocked, Mutex::IfFree());
  if (!held) return false;
  const bool had_events = sources.has_opened_events();
  close_sources();
  start_timer();
  if (had_events) open_events(held);
  return true;
}

void Thread::close_sources() {
  const Nanos time = now();
  const Nanos unknown = ticks.on_end(account_pause(time));
  if (unknown > 0 && sources.has_timer() && is_recording(time)) record_unknown(unknown, time);
  read_ticks();
  sources.close(*process);
}

Nanos Thread::catch_up(Nanos time) {
  const Nanos cpu = read_clock(CpuClock::exact);
  // A clock that went back is that of a child of vfork, which runs on its parent's Thread.
  if (cpu < slot->facts.cpu) return cpu;
  // A signal may have interrupted this function. If that was long ago, a handler has jumped out of it.
  constexpr Nanos longest_interruption = 20'000'000;
  if (is_catching_up_ && cpu - slot->facts.cpu < longest_interruption) return cpu;
  is_catching_up_ = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  off_cpu.update(time, cpu);
  slot->facts.cpu = cpu;
  caught_up_at_ = time;
  if (sources.switches.is_open()) sources.switches.update(slot->facts, time);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  is_catching_up_ = false;
  return cpu;
}

// If a pause began or ended since the last call, the CPU time is taken to be the most recent part of the
// span.
Nanos Thread::account_pause(Nanos time) {
  const Nanos cpu = catch_up(time);
  const Nanos pauses = std::max(process->segment.header().pauses.total(time), accounted_pauses_);
  const Nanos passed = cpu - std::min(cpu, accounted_cpu_);
  const Nanos paused_span = pauses - std::exchange(accounted_pauses_, pauses);
  const Nanos span = std::max(time - std::exchange(accounted_time_, time), paused_span);
  accounted_cpu_ += passed;
  if (paused_span == 0) return cpu;
  const Nanos paused =
      is_recording(time) ? passed - std::min(passed, span - paused_span) : std::min(passed, paused_span);
  slot->facts.cpu_in_pauses += paused;
  slot->facts.cpu_at_last_move += paused;
  return cpu;
}

// A span that touched a pause is left out of the totals, since nothing says which of its ticks did.
TickedTime Thread::read_ticks() {
  ThreadFacts& facts = slot->facts;
  const TickedTime before = std::exchange(ticked_, read_ticked_time());
  const bool was_paused = std::exchange(cpu_in_pauses_at_ticks_, facts.cpu_in_pauses) != facts.cpu_in_pauses;
  if (!was_paused) {
    facts.ticked_user += ticked_.user - std::min(ticked_.user, before.user);
    facts.ticked_system += ticked_.system - std::min(ticked_.system, before.system);
  }
  return ticked_;
}

void Thread::stop(const SignalsBlocked& blocked) {
  ThreadFacts& facts = slot->facts;
  is_catching_up_ = false;  // The application's handler may have jumped out of it.
  end_all_named_regions(*this);
  close_sources();
  sources.switches.close(process->locked_page_budget);
  active = false;
  this_thread = nullptr;

  facts.end = now();
  facts.paused = process->segment.header().pauses.total(facts.end);
  facts.preempted = final_preempted_time(facts, *process, blocked);
  system_call(SYS_prctl, PR_GET_NAME, facts.name);
  const long mask_size =
      std::max(0L, system_call(SYS_sched_getaffinity, 0, sizeof facts.affinity, facts.affinity));

  log_unlogged(facts.end);
  append(ThreadEndRecord{facts}, facts.end, offsetof(ThreadFacts, affinity) + mask_size);
  slot->owner.store(0, std::memory_order_release);
}

}  // namespace ov::sampler
