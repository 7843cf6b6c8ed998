#include "sampler/now/wait_path.h"

namespace ov::sampler {
namespace {

// A recursive program can have a new path at every lock. Those must not crowd the samples' paths out of the
// tree, so once waits have added this many nodes, new paths are unwound only seldom.
constexpr std::uint32_t free_wait_nodes = 8192;
constinit std::atomic<std::uint32_t> wait_nodes;
constinit thread_local UseBudget<1'000'000'000, 32> budget_past_free_nodes;

}  // namespace

bool map_wait_sites(Thread& thread) {
  const SignalsBlocked blocked;
  if (thread.waits.sites == nullptr)
    thread.waits.sites = reinterpret_cast<CallSites*>(map_private(sizeof(CallSites)));
  return thread.waits.sites != nullptr;
}

std::uint32_t learn_wait_path(Thread& thread, const Caller& caller, std::uint64_t key) {
  if (wait_nodes.load(std::memory_order_relaxed) >= free_wait_nodes && !budget_past_free_nodes.take(now(), 0))
    return 0;
  const std::atomic<std::uint32_t>& nodes_used = thread.process->segment.header().nodes_used;
  const std::uint32_t nodes_before = nodes_used.load(std::memory_order_relaxed);
  // A process that has only done this has no samples to wait for at exit.
  const bool had_run = thread.walk.has_run();
  const std::uint32_t node = thread.waits.sites->learn(thread, caller, key);
  wait_nodes.fetch_add(nodes_used.load(std::memory_order_relaxed) - nodes_before, std::memory_order_relaxed);
  if (!had_run) thread.walk.forget_run();
  return node;
}

std::uint32_t path_of_wait(Thread& thread, const Caller& caller) {
  return wait_path(thread, caller, [&] { return thread.waits.may_unwind_for_wait(now()); });
}

void note_sample_in_call(Thread& thread, std::uint64_t stack_pointer, Nanos time) {
  CallState& state = thread.slot->call;
  const CallKind kind = state.current().kind();
  const std::uint64_t call = thread.waits.call_stack_pointer;
  // longjmp or an exception has left the call.
  if ((kind == CallKind::blocking || kind == CallKind::mpi) && stack_pointer >= call &&
      thread.stack.holds(stack_pointer) && thread.stack.holds(call)) {
    state.set_current({});
  }
  const std::uint32_t calls = state.calls.load(std::memory_order_relaxed);
  if (state.current().kind() == CallKind::none || calls != state.calls_at_sample) state.active_at = time;
  state.calls_at_sample = calls;
  state.sampled_at = time;
}

}  // namespace ov::sampler
