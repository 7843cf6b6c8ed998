#include "collector/recorder.h"

#include <sched.h>

#include <bit>
#include <cstring>

#include "collector/thread_record.h"

namespace ov::collector {

using sampler::RecordKind;
using sampler::ThreadFacts;

double Recorder::drain() {
  const Nanos began = now();
  const std::vector<sampler::Slot*>& slots = view_.slots();
  const std::uint64_t capacity = view_.geometry().log_words;
  logs_.resize(slots.size());
  std::uint64_t fullest = 0;
  for (std::size_t index = 0; index < slots.size(); ++index) {
    Log& log = logs_[index];
    contexts_.names().begin_batch();
    const auto waiting = log.reader.drain(
        *slots[index], capacity, [&](const sampler::LoggedRecord& record) { take_record(record, log); });
    if (!waiting) ++damaged_;
    fullest = std::max(fullest, waiting.value_or(0));
  }
  instances_.note_slowest(began);
  return static_cast<double>(fullest) / static_cast<double>(capacity);
}

void Recorder::take_record(const sampler::LoggedRecord& record, Log& log) {
  if (record.kind == RecordKind::thread_begin) {
    log.live = Live{.serial = record.as<sampler::ThreadBeginRecord>().serial};
    return;
  }
  // No record can be later than the present.
  if (record.time_ms > age_ / 1000) age_ = micros_between(start_, now());
  const bool can_be_used = log.live && record.time_ms <= age_ / 1000;
  if (!can_be_used || !take_thread_record(record, *log.live)) ++damaged_;
  if (record.kind == RecordKind::thread_end) log.live.reset();
}

bool Recorder::take_thread_record(const sampler::LoggedRecord& record, Live& live) {
  switch (record.kind) {
    case RecordKind::amount: {
      auto entry = record.as<sampler::AmountRecord>();
      if (entry.metric == Metric::blocked)
        entry.amount = live.open_wait.take_logged(entry.amount, start_ + record.time_ms * millisecond);
      return take_amount(entry, record.time_ms, live);
    }
    case RecordKind::round:
      return mpi_.take_mark(record.as<sampler::RoundRecord>(), live.round_samples, contexts_, view_);
    case RecordKind::registers:
      return take_registers(record.as<sampler::RegisterRecord>(), live.serial);
    case RecordKind::touch:
      return memory_.peaks().add(record.as<sampler::memory::TouchRecord>(),
                                 profile::Micros{record.time_ms} * 1000);
    case RecordKind::file_wait:
      return io_.take_wait(record.as<sampler::io::WaitRecord>(), live.serial, contexts_, view_);
    case RecordKind::left_cpu: {
      const auto left = record.as<sampler::LeftCpuRecord>();
      add_cpu_use(live.cpus, left.cpu, micros_between(0, left.time));
      return true;
    }
    case RecordKind::thread_end: {
      const ThreadFacts facts = record.as<sampler::ThreadEndRecord>();
      describe(live, facts);
      ending_.insert(facts.tid);
      return true;
    }
    default:
      return false;
  }
}

bool Recorder::take_amount(const sampler::AmountRecord& entry, std::uint32_t time_ms, Live& live) {
  profile::Thread& thread = changes_[live.serial].thread;
  const bool makes_sense = is_known(entry.metric, event_count_) && entry.phase <= Phase::shutdown &&
                           (!is_time(entry.metric) || entry.amount <= age_ + 1'000'000);
  const std::uint32_t context = makes_sense ? contexts_.of_node(entry.node, view_) : profile::none;
  if (context == profile::none) return false;
  has_samples_ = true;
  timeline_.add({context, 0, entry.metric, entry.amount, live.serial}, profile::Micros{time_ms} * 1000 + 999);
  if (is_time(entry.metric)) {
    take_time(entry, context, thread);
    instances_.take_sample(entry, time_ms, live.serial);
    live.stack_ages.add_sample(entry.node, profile::Micros{time_ms} * 1000, view_.nodes());
    if (entry.phase == Phase::main) live.round_samples.add(context, entry.amount);
  } else {
    thread.cells.push_back({context, entry.phase, entry.metric, 0, entry.amount});
  }
  return true;
}

void Recorder::take_open_wait(Live& live, const sampler::Slot& slot, Nanos time,
                              const ProcessFolder* process) {
  const sampler::Header& header = view_.header();
  const sampler::CallState& call = slot.call;
  const std::uint32_t calls = call.calls.load(std::memory_order_acquire);
  const sampler::CallState::Current current = call.current();
  const bool is_in_call =
      current.kind() == sampler::CallKind::blocking || current.kind() == sampler::CallKind::mpi;
  const Nanos since =
      std::max({live.seen.start, call.sampled_at, call.active_at, header.pauses.resumed_at()});
  const bool is_waiting = is_in_call && current.node() != 0 && !header.pauses.covers(time);
  const profile::Micros amount = live.open_wait.advance(calls, is_waiting ? since : time, time, [&] {
    return process != nullptr && process->thread_state(live.seen.tid) == 'R';
  });
  if (amount == 0) return;
  age_ = micros_between(start_, now());
  // A millisecond early, since an open region leaves out the samples of its last one.
  take_amount({current.node(), Metric::blocked, header.phase, amount},
              micros_between(start_ + millisecond, time) / 1000, live);
}

bool Recorder::take_registers(const sampler::RegisterRecord& record, std::uint32_t serial) {
  const std::uint32_t context = contexts_.of_node(record.node, view_);
  if (context == profile::none || record.gap / 1000 > age_ + 1'000'000) return false;
  if (record.level >= registers_.level()) {
    if (own_registers_ == nullptr) own_registers_ = registers_.add_part();
    registers_.add(*own_registers_, {serial, context, record});
  }
  if (record.level < registers_.level()) view_.header().register_level = registers_.level();
  return true;
}

void Recorder::take_time(const sampler::AmountRecord& entry, std::uint32_t context, profile::Thread& thread) {
  thread.cells.push_back({context, entry.phase, entry.metric, 1, entry.amount});
  // Checkpoints of a long run are far apart.
  if (thread.cells.size() >= 4096 && thread.cells.size() == thread.cells.capacity()) {
    combine(thread.cells);
    thread.cells.reserve(2 * thread.cells.size());
  }
}

void Recorder::describe(const Live& live, const ThreadFacts& facts) {
  Change& change = changes_[live.serial];
  change.is_described = true;
  change.thread.cpus = live.cpus;
  describe_thread(change.thread, facts, start_);
  change.thread.serial = live.serial;
  latest_end_ = std::max(latest_end_, change.thread.end);
  const std::uint32_t entry = contexts_.of_node(facts.entry_node, view_);
  change.thread.entry = entry == profile::none ? 0 : entry;
}

// `live.seen` has the thread's own facts, and what the kernel last said of it.
void Recorder::describe_running(Live& live, Nanos time, const ProcessFolder* process) {
  ThreadFacts& facts = live.seen;
  if (const auto clocks = process != nullptr ? process->thread_clocks(facts.tid) : std::nullopt) {
    facts.cpu = std::max(facts.cpu, clocks->cpu);
    facts.preempted = clocks->preempted;
  }
  if (process != nullptr) {
    if (const std::string name = process->thread_name(facts.tid); !name.empty()) {
      std::strncpy(facts.name, name.c_str(), sizeof facts.name - 1);
    }
    ::sched_getaffinity(static_cast<pid_t>(facts.tid), sizeof facts.affinity,
                        reinterpret_cast<cpu_set_t*>(facts.affinity));
  }
  facts.end = time;
  facts.paused = view_.header().pauses.total(time);
  describe(live, facts);
  cpus_ |= std::bit_cast<CpuSet>(facts.affinity);
}

void Recorder::describe_threads(Nanos time, const ProcessFolder* process, std::uint64_t thread_count) {
  cpus_.reset();
  std::uint64_t running = 0;
  for (std::size_t index = 0; index < logs_.size(); ++index) {
    std::optional<Live>& live = logs_[index].live;
    if (!live) continue;
    const sampler::Slot& slot = *view_.slots()[index];
    const bool was_owner = slot.owner.load(std::memory_order_acquire) == live->serial + 1;
    ThreadFacts facts;
    std::memcpy(&facts, &slot.facts, sizeof facts);
    std::atomic_thread_fence(std::memory_order_acquire);
    // Otherwise it is just starting or ending, and the next drain will tell.
    if (!was_owner || slot.owner.load(std::memory_order_relaxed) != live->serial + 1) continue;

    facts.cpu = std::max(facts.cpu, live->seen.cpu);
    facts.preempted = live->seen.preempted;
    std::memcpy(facts.name, live->seen.name, sizeof facts.name);
    std::memcpy(facts.affinity, live->seen.affinity, sizeof facts.affinity);
    live->seen = facts;
    describe_running(*live, time, process);
    if (view_.header().sampled && view_.is_intact()) take_open_wait(*live, slot, time, process);
    ++running;
  }
  const std::set<std::uint32_t> ended = std::exchange(ending_, {});
  if (process != nullptr && thread_count > running) describe_unlogged_threads(time, *process, ended);
}

// Threads that did not start through pthread_create, such as libc's own helpers, are timed from outside. One
// of ours looks the same for a moment as it starts, so such a thread must be seen twice.
void Recorder::describe_unlogged_threads(Nanos time, const ProcessFolder& process,
                                         const std::set<std::uint32_t>& ended) {
  std::set<std::uint32_t> known = ended;
  for (const sampler::Slot* slot : view_.slots()) known.insert(slot->facts.tid);
  std::map<std::uint32_t, std::optional<Live>> present;
  for (const std::uint32_t tid : process.thread_ids()) {
    if (ended.contains(tid)) ending_.insert(tid);
    if (known.contains(tid) || tid == view_.header().pid) continue;
    const auto earlier = unlogged_threads_.find(tid);
    std::optional<Live>& live = present[tid];
    if (earlier == unlogged_threads_.end()) continue;
    live = std::move(earlier->second);
    // One that has not run for long may be ours, still waiting for its first turn on a busy host.
    if (!live && process.thread_clocks(tid).value_or(ThreadClocks()).cpu < millisecond) continue;
    if (!live) {
      const Nanos start = std::max(start_, process.thread_start(tid).value_or(time));
      live = Live{.serial = next_unlogged_serial_++,
                  .seen = {.tid = tid, .omp_thread = -1, .start = start, .preempted = sampler::unknown_time}};
      live->seen.paused_before = view_.header().pauses.total(start);
    }
    describe_running(*live, time, &process);
  }
  unlogged_threads_ = std::move(present);
}

void Recorder::take_instances(profile::Process& checkpoint, const profile::Status& status) {
  const Nanos end = start_ + status.end * 1000;
  checkpoint.named_regions = instances_.take_regions(contexts_, end, end - status.paused * 1000);
  checkpoint.step_series = instances_.take_steps(contexts_);
}

void Recorder::take(profile::Process& checkpoint) {
  for (auto change = changes_.begin(); change != changes_.end();) {
    if (!change->second.is_described) {
      ++change;
      continue;
    }
    profile::Thread& thread = checkpoint.threads.emplace_back(std::move(change->second.thread));
    combine(thread.cells);
    change = changes_.erase(change);
  }
  checkpoint.timeline = timeline_.take();
  checkpoint.mpi = mpi_.take(contexts_, view_, damaged_);
  checkpoint.memory = memory_.take(contexts_, view_);
  checkpoint.io = io_.take(contexts_, view_, damaged_);
  checkpoint.contexts = contexts_.take_new();
  checkpoint.named_frames = contexts_.names().take_new();
}

}  // namespace ov::collector
