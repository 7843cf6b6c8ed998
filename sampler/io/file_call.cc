#include "sampler/io/file_call.h"

#include "base/mpi.h"

namespace ov::sampler::io {
namespace {

std::uint64_t key_of(const CallsEntry& calls) {
  return mix(std::uint64_t{calls.file} << 44 | std::uint64_t{calls.node} << 12 |
             static_cast<std::uint64_t>(calls.operation) << 8 | calls.size_class << 2 |
             static_cast<int>(calls.phase));
}

[[gnu::noinline]] std::uint32_t add_entry(const Table& table, std::atomic<std::uint32_t>& root,
                                          const CallsEntry& call, Room room) {
  return table.find_or_add(root, key_of(call), room, [&](Entry& entry) {
    entry.calls = call;
    entry.calls.calls = entry.calls.bytes = entry.calls.ticks = 0;
    return EntryKind::calls;
  });
}

// In an entry that all threads share. As the table fills, the call loses its path and then its file.
[[gnu::noinline]] void count_shared(Process& process, CallsEntry call) {
  const Table table(process);
  std::atomic<std::uint32_t>& root = process.io.calls_root;
  std::uint32_t number = call.node != 0 ? add_entry(table, root, call, Room::for_call_paths) : no_entry;
  call.node = 0;
  if (number == no_entry) number = add_entry(table, root, call, Room::for_calls);
  if (number == no_entry) {
    call.file = table.file_labelled(ov::io::other_files, table[call.file].file.kind);
    if (call.file != no_entry) number = add_entry(table, root, call, Room::all);
  }
  if (number == no_entry) return process.segment.count(Loss::io_uncounted);
  CallsEntry& total = table[number].calls;
  std::atomic_ref(total.calls).fetch_add(1, std::memory_order_relaxed);
  std::atomic_ref(total.bytes).fetch_add(call.bytes, std::memory_order_relaxed);
  std::atomic_ref(total.ticks).fetch_add(call.ticks, std::memory_order_relaxed);
}

// Counts one call off. Threads may count the same one, which does no harm.
template <class Counter>
bool count_down(Counter&& left) {
  const std::uint32_t before = left.load(std::memory_order_relaxed);
  if (before != 0) left.store(before - 1, std::memory_order_relaxed);
  return before != 0;
}

[[gnu::noinline]] CallSites* first_sites(Thread& thread) {
  const SignalsBlocked blocked;
  if (thread.io.sites == nullptr)
    thread.io.sites = reinterpret_cast<CallSites*>(map_private(sizeof(CallSites)));
  return thread.io.sites;
}

[[gnu::noinline]] std::uint32_t node_of(Thread& thread, const Caller& caller) {
  CallSites& sites = *thread.io.sites;
  const CallSites::Lookup site = sites.find(thread, caller);
  if (site.is_known || !Table(*thread.process).has(Room::for_call_paths)) return site.node;
  return sites.learn(thread, caller, site.key);
}

}  // namespace

[[gnu::noinline]] std::uint32_t FileCall::identify(int descriptor) {
  const std::uint32_t file = Descriptors(*process_).identify(descriptor);
  start_ = arch::read_ticks();
  // By chance the next call is checked too, so that the first of a loop's descriptors is not the only one.
  if (thread_ != nullptr && mix(start_) >> 63 != 0) thread_->io.checked_at = start_;
  return file;
}

[[gnu::noinline]] void FileCall::log_wait(std::uint32_t file, Operation operation, Phase phase) const {
  const SignalsBlocked blocked;
  const Nanos wait = std::exchange(thread_->io.last_wait, 0);
  thread_->append(WaitRecord{thread_->io.last_wait_node, file, operation, phase, (wait + 500) / 1000}, now());
}

void FileCall::count(std::uint32_t file, Operation operation, std::uint64_t bytes,
                     const Caller& caller) const {
  const Header& header = process_->segment.header();
  const Nanos paused_until = header.pauses.until();
  if (file == no_entry || (paused_until > header.start && now() < paused_until)) return;
  const Table table(*process_);
  const Phase phase = header.phase.load(std::memory_order_relaxed);
  CallsEntry call{file, 0, operation, ov::mpi::class_of(bytes), phase, 1, bytes, ticks_};
  if (thread_ == nullptr) return count_shared(*process_, call);
  Thread& thread = *thread_;
  if (thread.io.last_wait != 0) log_wait(file, operation, phase);

  if (count_down(process_->io.calls_without_path) ||
      count_down(std::atomic_ref(table[file].file.calls_without_path)))
    return count_shared(*process_, call);
  CallSites* const sites = thread.io.sites != nullptr ? thread.io.sites : first_sites(thread);
  if (sites == nullptr) return count_shared(*process_, call);
  const CallSites::Access access(*sites, thread);
  if (!access) return count_shared(*process_, call);
  // The node is read first, since a handler's call may replace both.
  call.node = thread.io.entered_node;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (thread.io.entered_at != caller.stack_pointer) call.node = node_of(thread, caller);

  // Only the holder of that access writes to the thread's own entries, so they need no atomics.
  const std::uint64_t key = key_of(call);
  std::atomic<std::uint32_t>& root = thread.io.calls_roots[(key >> 32) % std::size(thread.io.calls_roots)];
  std::uint32_t number = table.find(root, key);
  if (number == no_entry) number = add_entry(table, root, call, Room::for_own_calls);
  if (number == no_entry) return count_shared(*process_, call);
  CallsEntry& total = table[number].calls;
  ++total.calls;
  total.bytes += bytes;
  total.ticks += ticks_;
}

}  // namespace ov::sampler::io
