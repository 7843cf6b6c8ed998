#include "sampler/memory/touches.h"

#include <sys/resource.h>

#include "sampler/thread.h"

namespace ov::sampler::memory {
namespace {

// A thread opens its event once it has grown the process by this much, or has run for this long.
constexpr std::uint64_t growth_worth_sampling = 4 << 20;
constexpr Nanos age_worth_sampling = 50'000'000;
// The events for time come first. Below this many locked pages, threads close their fault events.
constexpr long pages_kept_for_clocks = 6;
// Clearing a huge page takes longer than this.
constexpr Nanos quickest_huge_fault = 8'000;

struct Usage {
  std::uint64_t peak_bytes, faults;
};

Usage read_usage() {
  rusage usage{};
  system_call(SYS_getrusage, RUSAGE_THREAD, &usage);
  return {static_cast<std::uint64_t>(usage.ru_maxrss) * 1024,
          static_cast<std::uint64_t>(usage.ru_minflt + usage.ru_majflt)};
}

// Returns by how much the peak exceeds the largest that any thread has seen.
std::uint64_t raise_peak(Process& process, std::uint64_t peak_bytes) {
  std::uint64_t seen = process.peak_bytes.load(std::memory_order_relaxed);
  while (seen < peak_bytes && !process.peak_bytes.compare_exchange_weak(seen, peak_bytes)) {
  }
  return peak_bytes - std::min(peak_bytes, seen);
}

bool is_all_resident(std::uint64_t block) {
  unsigned char pages[huge_page_bytes / 4096];
  return system_call(SYS_mincore, block, huge_page_bytes, pages) == 0 &&
         std::all_of(pages, pages + huge_page_bytes / system_info.page_size,
                     [](unsigned char page) { return (page & 1) != 0; });
}

}  // namespace

bool is_fresh(std::uint64_t page) {
  unsigned char state = 1;
  return system_call(SYS_mincore, page, 1, &state) == 0 && (state & 1) == 0;
}

Thread* Touches::watched_thread() {
  Thread* const thread = current_thread();
  if (thread == nullptr) return nullptr;
  const SamplingConfig& config = thread->process->segment.header().config;
  return config.ready.load(std::memory_order_acquire) == 0 || config.engine == Engine::perf ? thread
                                                                                            : nullptr;
}

[[gnu::noinline]] void Touches::log_buffer(std::uint64_t function, std::uint64_t start, std::uint64_t bytes,
                                           bool is_reused) {
  Thread* const thread = current_thread();
  // A child of vfork runs on its parent's Thread.
  if (thread == nullptr || system_call(SYS_gettid) != thread->slot->facts.tid) return;
  const SignalsBlocked signals;
  arch::Registers registers{};
  arch::capture(registers);
  thread->on_work_stack(signals, [&] {
    const bool is_long = bytes >= huge_page_bytes;
    log(*thread,
        {thread->locate(registers, function, signals), static_cast<std::uint16_t>(current_cpu()),
         is_long ? TouchRecord::Extent::exact : TouchRecord::Extent::around,
         is_long ? start : start + (-start & (huge_page_bytes - 1)), std::max(bytes, huge_page_bytes),
         read_peak(*thread), is_reused},
        now());
  });
}

void Touches::start(Thread& thread, bool is_new_thread, Nanos time) {
  *this = {};
  period_.start(time);
  if (is_new_thread) return;
  // The kernel's figure outlives exec, so it may be that of another program until this one passes it.
  const Usage usage = read_usage();
  thread.process->peak_bytes = thread.process->inherited_peak_bytes = usage.peak_bytes;
  faults_at_tick_ = usage.faults;
}

bool Touches::has_faulted_often(Nanos cpu) {
  constexpr Nanos between_faults_of_log = 200'000;  // Or more, even at the highest rate.
  const std::uint64_t faults = read_usage().faults;
  return (faults - std::exchange(faults_when_asked_, faults)) * between_faults_of_log >
         cpu - std::exchange(cpu_when_asked_, cpu);
}

std::uint64_t Touches::read_peak(Thread& thread) {
  const std::uint64_t peak_bytes = read_usage().peak_bytes;
  raise_peak(*thread.process, peak_bytes);
  return peak_bytes;
}

void Touches::log(Thread& thread, TouchRecord record, Nanos time) {
  Process& process = *thread.process;
  Header& header = process.segment.header();
  if (record.peak_bytes <= process.inherited_peak_bytes) record.peak_bytes = 0;
  // The samples of time must not find the log full because of these.
  if (!thread.log.is_nearly_full()) thread.append(record, time);
  const std::uint64_t alarm = header.memory_alarm.load(std::memory_order_relaxed);
  const auto collector = static_cast<pid_t>(header.collector_pid);
  if (alarm != 0 && record.peak_bytes >= alarm && header.memory_alarm.exchange(0) != 0 && collector > 1)
    system_call(SYS_kill, collector, SIGURG);
}

void Touches::on_signal(Thread& thread, const Signal& signal, const SignalsBlocked& blocked) {
  FaultEvent& event = thread.sources.faults;
  Process& process = *thread.process;
  const Header& header = process.segment.header();
  const std::optional<Fault> fault = signal.cause == SignalCause::event
                                         ? event.take(arch::registers_at(signal.context).at[arch::pc])
                                         : std::nullopt;
  if (header.stopped.load(std::memory_order_relaxed) ||
      (event.is_open() &&
       process.locked_page_budget.load(std::memory_order_relaxed) < pages_kept_for_clocks)) {
    return event.close(process.locked_page_budget);
  }
  if (fault) return take_fault(thread, *fault, signal, blocked);
  if (signal.cause != SignalCause::timer && signal.cause != SignalCause::clock) return;
  if (header.config.ready.load(std::memory_order_acquire) != 0 && header.config.engine != Engine::perf)
    return;

  const bool has_missed_growth = signal.cause == SignalCause::timer && log_unseen_growth(thread, signal);
  follow(thread, period_.on_other_sample(thread.cpu_at_signal(), has_missed_growth), signal.time, blocked);
}

void Touches::expect_huge_pages(Thread& thread, std::uint64_t bytes) {
  if (bytes < growth_worth_sampling) return;
  const SignalsBlocked blocked;
  // A child of vfork runs on its parent's Thread.
  if (system_call(SYS_gettid) != thread.slot->facts.tid) return;
  thread.on_work_stack(blocked, [&] {
    thread.apply_config(blocked);
    unseen_bytes_ += bytes;
    follow(thread, period_.on_huge_array(bytes, thread.cpu_at_signal()), now(), blocked);
  });
}

void Touches::follow(Thread& thread, std::uint32_t period, Nanos time, const SignalsBlocked& blocked) {
  if (thread.sources.faults.is_open() ? period != period_.period() : is_worth_opening(thread))
    open(thread, period, time, blocked);
}

void Touches::take_fault(Thread& thread, const Fault& fault, const Signal& signal,
                         const SignalsBlocked& blocked) {
  const arch::Registers registers = arch::registers_at(signal.context);
  const bool is_fetch = fault.address - fault.instruction < 16;
  if (is_fetch) return;

  const bool is_huge_page = is_huge(fault.address, signal.time);
  const std::uint64_t period = period_.period();
  const std::uint64_t own_bytes = is_huge_page ? huge_page_bytes : system_info.page_size;
  const std::uint64_t peak_bytes = read_usage().peak_bytes;
  const std::uint64_t rise = raise_peak(*thread.process, peak_bytes);
  const std::uint64_t most_bytes = period * own_bytes;
  // The first huge page says nothing of the faults before it, but the process's growth does.
  const std::uint64_t bytes =
      was_huge_ ? most_bytes : std::clamp(rise, own_bytes + (period - 1) * system_info.page_size, most_bytes);
  was_huge_ = is_huge_page;
  last_address_ = fault.address;
  last_fault_ = signal.time;

  const std::uint32_t node = signal.node ? *signal.node : thread.locate(registers, 0, blocked);
  const bool is_exact = is_huge_page && period == 1;
  log(thread,
      {node, static_cast<std::uint16_t>(fault.cpu),
       is_exact ? TouchRecord::Extent::exact : TouchRecord::Extent::around,
       is_exact ? fault.address & ~(huge_page_bytes - 1) : fault.address, bytes, peak_bytes},
      signal.time);
  const std::uint32_t wanted =
      period_.on_fault({signal.time, node, fault.address, own_bytes, peak_bytes}, thread.cpu_at_signal());
  if (wanted != period) open(thread, wanted, signal.time, blocked);
}

// Small pages that fill a block one by one leave it all resident too, but then the previous sample is in it.
bool Touches::is_huge(std::uint64_t address, Nanos time) const {
  const std::uint64_t block = address & ~(huge_page_bytes - 1);
  return time - last_fault_ >= quickest_huge_fault * period_.period() &&
         last_address_ - block >= huge_page_bytes && is_all_resident(block);
}

// Memory can come without a sampled fault: before the event is open, in a system call, or as huge pages while
// the period is long. The ticks that find the thread in the kernel then tell its call path, if not its
// address. Returns whether there was any.
bool Touches::log_unseen_growth(Thread& thread, const Signal& signal) {
  const std::uint32_t earlier_node =
      std::exchange(kernel_node_, signal.found_kernel ? signal.node.value_or(0) : 0);
  const bool is_open = thread.sources.faults.is_open();
  if (is_open && kernel_node_ == 0 && earlier_node == 0) return false;
  const Usage usage = read_usage();
  const std::uint64_t own_faults = usage.faults - std::exchange(faults_at_tick_, usage.faults);
  if (own_faults == 0) return false;
  const std::uint64_t rise =
      std::min(raise_peak(*thread.process, usage.peak_bytes), own_faults * huge_page_bytes);
  const std::uint64_t span = period_.period() * (was_huge_ ? huge_page_bytes : system_info.page_size);
  // The kernel's counts lag by some pages for each CPU.
  if (rise <= (is_open ? span + huge_page_bytes : 0)) return false;
  unseen_bytes_ += rise;
  // A tick in user mode may have come after the growth had ended.
  if (const std::uint32_t node = kernel_node_ != 0 ? kernel_node_ : earlier_node; node != 0) {
    log(thread,
        {node, static_cast<std::uint16_t>(current_cpu()), TouchRecord::Extent::unknown, 0, rise,
         usage.peak_bytes},
        signal.time);
  }
  return true;
}

bool Touches::is_worth_opening(const Thread& thread) const {
  const Nanos age = thread.cpu_at_signal() - std::min(thread.cpu_at_signal(), thread.slot->facts.cpu_before);
  const long budget = thread.process->locked_page_budget.load(std::memory_order_relaxed);
  return thread.sources.engine() == Engine::perf &&
         (unseen_bytes_ >= growth_worth_sampling || age >= age_worth_sampling) &&
         budget >= 2 * pages_kept_for_clocks + FaultEvent::locked_pages;
}

void Touches::open(Thread& thread, std::uint32_t period, Nanos time, const SignalsBlocked& blocked) {
  Process& process = *thread.process;
  if (thread.cpu_at_signal() < retry_at_) return;
  const Mutex::Held held(process.descriptor_mutex, blocked, Mutex::IfFree());
  if (!held) return;
  if (thread.sources.faults.open(period, thread.sources.signal(), process.locked_page_budget)) {
    period_.set_period(period, time);
  } else {
    // The process may lack a descriptor only for a moment.
    retry_at_ = thread.cpu_at_signal() + thread.cpu_at_signal() / 4;
  }
}

}  // namespace ov::sampler::memory
