#include "interposer/interrupted_wrapper.h"

#include <sys/mman.h>

#include <cstring>
#include <utility>

#include "interposer/signals/interruptions.h"
#include "sampler/thread.h"

namespace ov::interposer {
namespace {

using sampler::Process;
using sampler::system_call;
using sampler::Thread;

struct Saved {
  Saved* outer;  // That of a fork which this one has interrupted.
  Process* process;
  Thread* thread;
  sampler::Path path;
  char process_bytes[sizeof(Process)];
  char thread_bytes[sizeof(Thread)];
};

thread_local Saved* saved;

// Whether a frame of ours lies beyond those that are preparing the fork. True if that can't be told.
bool is_under_wrapper(Thread& thread, sampler::Path& path, const sampler::SignalsBlocked& blocked) {
  sampler::arch::Registers here{};
  sampler::arch::capture(here);
  sampler::Walk walk{here, true, thread.stack, 0};
  sampler::WalkEnd end{};
  path.clear();
  thread.on_work_stack(
      blocked, [&] { end = thread.process->unwinder.walk(walk, path, thread.process->segment, blocked); });
  const auto is_ours = [&](std::uint32_t depth) {
    return path.from_leaf(depth).location.module() == path.from_leaf(0).location.module();
  };
  for (std::uint32_t depth = 1; depth < path.size(); ++depth) {
    if (is_ours(depth) && !is_ours(depth - 1)) return true;
  }
  return end != sampler::WalkEnd::root;
}

// The unwinder is left out. It is most of a Process, and starts afresh from zeroed memory.
void copy_process(void* to, const void* from, const Process& process) {
  const std::size_t start =
      reinterpret_cast<const char*>(&process.unwinder) - reinterpret_cast<const char*>(&process);
  const std::size_t end = start + sizeof process.unwinder;
  std::memcpy(to, from, start);
  std::memcpy(static_cast<char*>(to) + end, static_cast<const char*>(from) + end, sizeof process - end);
}

void map_zeros(const void* start, std::size_t size) {
  const std::uint64_t into_page = reinterpret_cast<std::uint64_t>(start) % sampler::system_info.page_size;
  system_call(SYS_mmap, static_cast<const char*>(start) - into_page, size + into_page, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
}

void drop_saved() {
  system_call(SYS_munmap, std::exchange(saved, saved->outer), sizeof(Saved));
}

}  // namespace

void save_for_interrupted_wrapper(Process* process) {
  if (process == nullptr || interruptions.by_application == 0) return;
  const sampler::SignalsBlocked blocked;
  auto* const fresh = reinterpret_cast<Saved*>(sampler::map_private(sizeof(Saved)));
  if (fresh == nullptr) return;
  fresh->outer = std::exchange(saved, fresh);
  Thread* const thread = sampler::current_thread();
  if (thread != nullptr && !is_under_wrapper(*thread, fresh->path, blocked)) return;
  fresh->process = process;
  fresh->thread = thread;
  copy_process(fresh->process_bytes, process, *process);
  if (thread != nullptr) std::memcpy(fresh->thread_bytes, static_cast<void*>(thread), sizeof *thread);
}

void drop_saved_in_parent() {
  if (saved != nullptr) drop_saved();
}

bool restore_saved_in_child() {
  if (saved == nullptr) return false;
  Process* const process = saved->process;
  if (process != nullptr) {
    copy_process(process, saved->process_bytes, *process);
    const sampler::Geometry& geometry = process->segment.geometry();
    map_zeros(&process->segment.header(), geometry.tables_size());
    if (Thread* const thread = saved->thread) {
      std::memcpy(static_cast<void*>(thread), saved->thread_bytes, sizeof *thread);
      map_zeros(thread->slot, geometry.slot_size());
      const std::span<const char> ring = thread->sources.switches.mapping();
      if (!ring.empty()) map_zeros(ring.data(), ring.size());
    }
  }
  drop_saved();
  return process != nullptr;
}

}  // namespace ov::interposer
