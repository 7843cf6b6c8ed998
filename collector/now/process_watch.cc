#include "collector/now/process_watch.h"

#include <cstring>

#include "collector/now/mpi_operations.h"

namespace ov::collector {
namespace {

using sampler::CallKind;
using sampler::CallState;

// The share of a CPU from which time with no sample is looked into.
constexpr double unseen_work_share = 0.05;

// A thread that makes calls faster than this reads them is not waiting, so the last attempt is good enough.
void copy_call_state(const CallState& shared, CallState& copy) {
  for (int attempt = 0; attempt < 8; ++attempt) {
    const std::uint32_t calls = shared.calls.load(std::memory_order_acquire);
    const CallState::Current current = shared.current();
    std::memcpy(static_cast<void*>(&copy), &shared, sizeof copy);
    std::atomic_thread_fence(std::memory_order_acquire);
    copy.set_current(current.kind() <= CallKind::mpi ? current : CallState::Current());
    if (shared.calls.load(std::memory_order_relaxed) == calls) return;
  }
}

KernelState kernel_state_of(char letter) {
  if (letter == 'R') return KernelState::runnable;
  if (letter == 'S' || letter == 'D') return KernelState::sleeping;
  return letter == 'T' || letter == 't' ? KernelState::stopped : KernelState::unknown;
}

}  // namespace

ProcessWatch::ProcessWatch(ProcessMonitor& monitor)
    : monitor_(monitor), contexts_(monitor.view(), monitor.folder()), looked_at_(monitor.start()) {
  context_of(0);
}

std::uint32_t ProcessWatch::context_of(std::uint32_t node) {
  const std::uint32_t context = contexts_.of_node(node, monitor_.view());
  for (profile::NamedFrame& frame : contexts_.names().take_new()) {
    frame_numbers_.push_back(code_.named_frames.size());
    code_.named_frames.push_back(std::move(frame));
  }
  for (profile::Context added : contexts_.take_new()) {
    if (added.kind != ContextKind::root) added.parent = context_numbers_[added.parent];
    if (added.kind == ContextKind::named) added.named_frame = frame_numbers_[added.named_frame];
    context_numbers_.push_back(code_.contexts.size());
    code_.contexts.push_back(added);
  }
  return context == profile::none ? 0 : context_numbers_[context];
}

// "[truncated] > read", for a call whose path the thread has not unwound.
std::uint32_t ProcessWatch::context_of_name(std::string name) {
  constexpr std::size_t most_names = 256;
  if (name.empty() || named_calls_.size() >= most_names) return 0;
  const auto [entry, is_new] = named_calls_.try_emplace(name, code_.contexts.size() + 1);
  if (!is_new) return entry->second;
  code_.contexts.push_back({.kind = ContextKind::truncated});
  code_.contexts.push_back({.parent = entry->second - 1,
                            .kind = ContextKind::named,
                            .named_frame = static_cast<std::uint32_t>(code_.named_frames.size())});
  code_.named_frames.push_back({.name = std::move(name)});
  return entry->second;
}

ThreadWatch::Result ProcessWatch::update(std::uint64_t key, std::uint32_t tid, Nanos start,
                                         const ThreadReading& reading, bool has_unseen_work,
                                         Threads& present) {
  const auto earlier = threads_.find(key);
  Watched watched = earlier != threads_.end() ? earlier->second : Watched{ThreadWatch(start)};
  watched.calls = reading.calls;
  const ThreadWatch::Result found = watched.watch.update(reading, has_unseen_work, [&] {
    const bool is_there = seen_.state == profile::ProcessState::running;
    return kernel_state_of(is_there ? monitor_.folder().thread_state(tid) : '\0');
  });
  present.insert_or_assign(key, watched);
  seen_.threads.push_back({.tid = tid,
                           .state = found.state,
                           .since = std::min(micros_between(monitor_.start(), found.since), seen_.seen),
                           .is_in_call = found.is_in_call,
                           .is_busy = found.is_busy});
  return found;
}

void ProcessWatch::add_frame_ages(const StackAges& ages) {
  for (const StackAges::Age& age : ages.ages()) {
    std::uint32_t depth = 0;
    for (std::uint32_t at = context_of(age.node); at != 0; at = code_.contexts[at].parent) ++depth;
    seen_.frame_ages.push_back(
        {static_cast<std::uint32_t>(seen_.threads.size() - 1), depth, std::min(age.since, seen_.seen)});
  }
}

void ProcessWatch::add_sampled_thread(std::size_t slot, Nanos time, bool has_unseen_work, Threads& present) {
  SharedView& view = monitor_.view();
  const sampler::Slot& shared = *view.slots()[slot];
  const std::uint32_t owner = shared.owner.load(std::memory_order_acquire);
  if (owner == 0) return;
  CallState call;
  copy_call_state(shared.call, call);
  const CallState::Current current = call.current();
  const std::uint32_t tid = shared.facts.tid;
  const ThreadReading reading{
      time,           current,        call.calls,      call.failed_polls, call.spaced_polls,
      call.poll_runs, call.poll_node, call.sampled_at, call.active_at,    shared.facts.cpu};
  const ThreadWatch::Result found =
      update(std::uint64_t{owner} << 32 | tid, tid, shared.facts.start, reading, has_unseen_work, present);

  profile::NowThread& thread = seen_.threads.back();
  if (const std::int32_t number = shared.facts.omp_thread; number >= 0) thread.omp_thread = number;
  if (found.node != 0) {
    thread.context = context_of(found.node);
  } else if (found.state == ThreadState::waiting) {
    thread.context = context_of_name({call.name, ::strnlen(call.name, sizeof call.name)});
  } else if (const StackAges* const ages = monitor_.recorder().stack_ages(slot, owner - 1)) {
    thread.context = context_of(ages->latest());
    if (found.state == ThreadState::running) add_frame_ages(*ages);
  }
  if (found.state == ThreadState::region_end) {
    const std::span<const sampler::RegionRecord> regions = view.regions();
    if (current.detail() >= regions.size() || regions[current.detail()].open_team == 0) {
      thread.state = ThreadState::idle;
      thread.context = 0;
    }
  }
  if (found.state == ThreadState::waiting && current.kind() == CallKind::blocking)
    thread.holder = current.detail();
  if (found.state == ThreadState::polling || current.kind() == CallKind::mpi)
    add_operations(call, view.mpi_handles(), seen_, [&](std::uint32_t node) { return context_of(node); });
}

// Those that did not start through pthread_create, such as libc's own helpers, have no known stack.
void ProcessWatch::add_other_threads(Nanos time, Threads& present) {
  const ProcessFolder& folder = monitor_.folder();
  if (folder.thread_count() <= seen_.threads.size()) return;
  std::set<std::uint32_t> known;
  for (const profile::NowThread& thread : seen_.threads) known.insert(thread.tid);
  // In another PID namespace, the two kinds of id can't be compared.
  if (static_cast<std::uint32_t>(monitor_.pid()) != seen_.identity.pid) return;
  for (const std::uint32_t tid : folder.thread_ids()) {
    if (known.contains(tid) || folder.thread_state(tid) == 'Z') continue;
    // Its CPU clock stands for the calls and samples that it doesn't have.
    const Nanos cpu = folder.thread_clocks(tid).value_or(ThreadClocks()).cpu;
    update(tid, tid, looked_at_, {.time = time, .calls = static_cast<std::uint32_t>(cpu), .cpu = cpu}, false,
           present);
  }
}

bool ProcessWatch::has_unseen_work(Nanos time) {
  const Nanos clock = read_process_clock(monitor_.pid()).value_or(clock_);
  const Nanos used = clock - std::min(clock, std::exchange(clock_, clock));
  const auto was_sampled = [&](const sampler::Slot* slot) { return slot->call.sampled_at > looked_at_; };
  return static_cast<double>(used) > unseen_work_share * static_cast<double>(time - looked_at_) &&
         std::ranges::none_of(monitor_.view().slots(), was_sampled);
}

void ProcessWatch::look(profile::ProcessState state) {
  const Nanos time = now();
  const profile::Identity& identity = monitor_.identity();
  SharedView& view = monitor_.view();
  seen_ = {.identity = {.host = identity.host,
                        .pid = identity.pid,
                        .parent_pid = identity.parent_pid,
                        .executable = identity.executable,
                        .world = identity.world,
                        .rank = identity.rank,
                        .world_size = identity.world_size,
                        .sampled = identity.sampled,
                        .start_unix = identity.start_unix},
           .state = state,
           .seen = micros_between(monitor_.start(), time)};
  if (const Nanos init = view.header().mpi_init; init != 0)
    seen_.mpi_init = micros_between(monitor_.start(), init);
  const bool is_there = state == profile::ProcessState::running;
  const bool is_unseen = is_there && has_unseen_work(time);
  contexts_.names().begin_batch();
  Threads present;
  for (std::size_t slot = 0; slot < view.slots().size(); ++slot)
    add_sampled_thread(slot, time, is_unseen, present);
  if (is_there) add_other_threads(time, present);
  threads_ = std::move(present);
  looked_at_ = time;
  if (seen_.mpi_init) seen_.communicators = read_memberships(view.mpi_handles());

  if (monitor_.modules().size() < contexts_.modules_named()) monitor_.drain();
  const std::vector<profile::Module>& modules = monitor_.modules();
  code_.modules.insert(code_.modules.end(), modules.begin() + std::ssize(code_.modules), modules.end());
}

bool ProcessWatch::is_still_in_call() {
  const std::vector<sampler::Slot*>& slots = monitor_.view().slots();
  if (slots.empty() || seen_.threads.empty() || seen_.threads[0].state != ThreadState::waiting) return false;
  const sampler::Slot& main = *slots[0];
  const auto earlier = threads_.find(std::uint64_t{main.facts.serial + 1} << 32 | main.facts.tid);
  // A handler that ends the process may make a few calls of its own, as to print why.
  constexpr std::uint32_t most_calls_at_exit = 32;
  return earlier != threads_.end() && main.call.current().kind() != CallKind::none &&
         main.call.current().node() != 0 &&
         context_of(main.call.current().node()) == seen_.threads[0].context &&
         main.call.calls - earlier->second.calls <= most_calls_at_exit;
}

}  // namespace ov::collector
