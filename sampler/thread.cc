// The life of a thread and of its sources.
#include "sampler/thread.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <cstring>

namespace ov::sampler {
namespace {

constexpr std::size_t max_facts_entries = (sizeof(ThreadFacts) + sizeof(Entry) - 1) / sizeof(Entry);
// Samples leave this much of the log for the thread's last entries.
constexpr std::size_t reserved_entries = max_facts_entries + 2;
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

// A program can set an action past our wrappers, by a system call of its own or under RTLD_DEEPBIND. A stray
// SIGTRAP would then kill it, while a stray SIGURG is ignored.
bool is_trap_ours() {
  std::uint64_t action[4] = {};
  system_call(SYS_rt_sigaction, SIGTRAP, 0, action, sizeof(std::uint64_t));
  return action[0] == system_info.handler;
}

bool start_timer(int& timer) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGURG;
  event.sigev_value.sival_ptr = reinterpret_cast<void*>(signal_mark);
  event._sigev_un._tid = static_cast<pid_t>(system_call(SYS_gettid));
  // A timer on user time expires only at a tick that finds the thread in user mode.
  const CpuClock clock = system_info.timers_see_kernel ? CpuClock::ticked : CpuClock::ticked_user;
  if (system_call(SYS_timer_create, clock, &event, &timer) != 0) return false;
  constexpr timespec under_a_tick{0, 100'000};
  constexpr itimerspec every_tick{under_a_tick, under_a_tick};
  system_call(SYS_timer_settime, timer, 0, &every_tick, 0);
  return true;
}

}  // namespace

constinit thread_local Thread* this_thread = nullptr;

void Thread::start(const ThreadStart& start, const SignalsBlocked& blocked) {
  Segment& segment = process->segment;
  stack = start.stack;
  team = {};
  has_config = false;
  period = segment.header().wanted_period;
  ticked = start.is_new ? 0 : read_clock(CpuClock::ticked);
  ticked_user = start.is_new ? 0 : read_clock(CpuClock::ticked_user);
  cpu_at_tick = cpu_accounted = start.is_new ? 0 : read_clock(CpuClock::exact);
  off_cpu = start.time - cpu_at_tick;
  off_cpu_placed = blocked_carry = quick_call = user_carry = 0;
  voluntary_switches = unwind_debt = 0;
  last_sampled = 0;

  ThreadFacts& facts = slot->facts;
  facts = {.serial = process->next_serial++,
           .tid = static_cast<std::uint32_t>(system_call(SYS_gettid)),
           .omp_thread = -1,
           .last_cpu = current_cpu(),
           .start = start.time,
           .paused_before = segment.header().pauses.total(start.time),
           .cpu_before = cpu_at_tick,
           .cpu = cpu_at_tick,
           .cpu_at_last_move = cpu_at_tick,
           .preempted_before = start.is_new ? 0 : read_preempted_time(*process, blocked)};
  on_work_stack(blocked, [&] {
    facts.entry_node = segment.child(0, process->unwinder.frame_at(start.entry, segment, blocked));
  });
  log(EntryKind::thread_begin, facts.serial, 0, start.time, 0);
  slot->owner.store(facts.serial + 1, std::memory_order_release);
  active = true;
  this_thread = this;
  open_sources(blocked);
}

void Thread::open_sources(const SignalsBlocked& blocked) {
  has_timer = process->timer_budget.fetch_sub(1) > 0 && start_timer(timer);
  if (!has_timer) ++process->timer_budget;
  if (has_timer) slot->facts.engine = Engine::timer;
  // With no tick to come, or with events that count from the first instruction, this can't be left for later.
  // A collector that is lost holds up only the threads of a young process.
  const Header& header = process->segment.header();
  const SamplingConfig& config = header.config;
  if (const Nanos age = has_timer ? config_due : now() - header.start; age < config_due) {
    wait_on(&config.ready, 0, config_due - age);
  }
  if (!has_timer || config.source_count > 0) apply_config(blocked);
  if (slot->facts.engine == Engine::none) process->segment.count(Loss::thread_unsampled);
}

void Thread::apply_config(const SignalsBlocked& blocked) {
  const SamplingConfig& config = process->segment.header().config;
  if (has_config || config.ready.load(std::memory_order_acquire) == 0) return;
  has_config = true;
  std::atomic<long>& budget = process->locked_page_budget;
  if (!process->took_spare_pages.exchange(true)) budget += config.spare_locked_pages;

  const bool wants_clock = config.engine == Engine::perf || config.engine == Engine::perf_async;
  if (!wants_clock && config.source_count == 0) return;
  const Engine delivery = config.engine == Engine::perf && is_trap_ours() ? Engine::perf : Engine::perf_async;
  const Mutex::Held held(process->descriptor_mutex, blocked);
  counters.open(config, delivery, process->segment, budget);
  if (!wants_clock) return;
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_TASK_CLOCK;
  attributes.sample_period = std::max(config.period, SamplingConfig::shortest_period);
  if (!clock.open(attributes, delivery, counters.empty() ? 0 : 1, budget)) return;
  period = attributes.sample_period;
  slot->facts.engine = delivery;
  if (switches.open(config.clock_offset, budget)) slot->facts.sees_switches = true;
}

void Thread::close_sources() {
  if (has_timer) {
    system_call(SYS_timer_delete, timer);
    ++process->timer_budget;
  }
  has_timer = has_config = false;
  clock.close(process->locked_page_budget);
  switches.close(process->locked_page_budget);
  counters.close(process->locked_page_budget);
}

Nanos Thread::catch_up(Nanos time) {
  const Nanos cpu = read_clock(CpuClock::exact);
  // A clock that went back is that of a child of vfork, which runs on its parent's Thread.
  if (catching_up || cpu < slot->facts.cpu) return cpu;
  catching_up = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  off_cpu = std::max(off_cpu, time - cpu);
  slot->facts.cpu = cpu;
  if (switches.is_open()) {
    switches_seen = switches.mark();
    switches.update(slot->facts, time);
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  catching_up = false;
  return cpu;
}

Nanos Thread::account_pause(Nanos time) {
  const Nanos cpu = catch_up(time);
  const Nanos passed = cpu - std::min(cpu, cpu_accounted);
  cpu_accounted += passed;
  if (!is_recording(time)) {
    slot->facts.cpu_in_pauses += passed;
    slot->facts.cpu_at_last_move += passed;
  }
  return cpu;
}

void Thread::stop(const SignalsBlocked& blocked) {
  ThreadFacts& facts = slot->facts;
  catching_up = false;  // The application's handler may have jumped out of it.
  account_pause(now());
  close_sources();
  active = false;
  this_thread = nullptr;

  facts.end = now();
  facts.paused = process->segment.header().pauses.total(facts.end);
  facts.preempted = final_preempted_time(facts, *process, blocked);
  system_call(SYS_prctl, PR_GET_NAME, facts.name);
  const long mask_size =
      std::max(0L, system_call(SYS_sched_getaffinity, 0, sizeof facts.affinity, facts.affinity));

  const std::size_t size = offsetof(ThreadFacts, affinity) + mask_size;
  const std::size_t entries = (size + sizeof(Entry) - 1) / sizeof(Entry);
  const std::uint32_t capacity = process->segment.geometry().log_entries;
  slot->log()[log_head++ % capacity] = {.amount = entries, .kind = EntryKind::thread_end};
  for (std::size_t offset = 0; offset < size; offset += sizeof(Entry)) {
    Entry piece{};
    std::memcpy(&piece, reinterpret_cast<const char*>(&facts) + offset,
                std::min(sizeof piece, size - offset));
    slot->log()[log_head++ % capacity] = piece;
  }
  slot->head.store(log_head, std::memory_order_release);
  slot->owner.store(0, std::memory_order_release);
}

std::size_t Thread::log_room() const {
  const std::uint64_t used = log_head - slot->tail.load(std::memory_order_acquire) + reserved_entries;
  const std::uint64_t capacity = process->segment.geometry().log_entries;
  return used < capacity ? capacity - used : 0;
}

void Thread::log(EntryKind kind, std::uint32_t node, std::uint64_t amount, Nanos time, std::uint32_t detail) {
  const Segment& segment = process->segment;
  if (log_room() == 0) return segment.count(Loss::log_full);
  slot->log()[log_head++ % segment.geometry().log_entries] = {
      node, static_cast<std::uint32_t>((time - segment.header().start) / 1'000'000), amount, kind, detail};
  slot->head.store(log_head, std::memory_order_release);
}

void Thread::log_time(EntryKind kind, std::uint32_t node, Nanos amount, Nanos time) {
  const Phase phase = process->segment.header().phase.load(std::memory_order_relaxed);
  if (amount > 0) log(kind, node, (amount + 500) / 1000, time, static_cast<std::uint32_t>(phase));
}

bool Thread::is_recording(Nanos time) const {
  const Header& header = process->segment.header();
  return !header.pauses.covers(time) && !header.stopped.load(std::memory_order_relaxed);
}

}  // namespace ov::sampler
