#include "sampler/python/stack.h"

#include <pthread.h>

#include <utility>

#include "sampler/names/table.h"
#include "sampler/python/splice.h"
#include "sampler/thread.h"

namespace ov::sampler::python {
namespace {

std::uint64_t word_at(std::uint64_t address) {
  return *reinterpret_cast<const volatile std::uint64_t*>(address);
}

// How the calling thread may read its own frames. The state is 0 if it may not.
//
// Shutting down frees the state and frames of every other thread, running or not. That needs the GIL, and is
// done by the thread that started the interpreter, whose state is the last in the list. So those two kinds of
// thread are safe. Any other checks that no shutdown has begun before it looks at its state, as CPython's own
// threads do, and has the kernel copy its frames.
FrameSource own_source(std::uint64_t state, const Interpreter& interpreter, StackBounds stack,
                       std::uint64_t sp) {
  const Layout& layout = interpreter.layout;
  const auto is_freed = [&] {
    const std::uint64_t finalizer = word_at(interpreter.runtime + layout.finalizing);
    return finalizer != 0 && finalizer != state;
  };
  if (state == 0 || is_freed()) return {};
  const bool is_first = word_at(state + layout.state_next) == 0;
  const bool holds_gil = layout.gil_holder != 0
                             ? word_at(interpreter.runtime + layout.gil_holder) == state
                             : (word_at(state + layout.state_status) >> layout.state_active_bit & 1) != 0;
  if (is_freed()) return {};
  stack.low = stack.holds(sp) ? sp : stack.high;
  return {state, !is_first && !holds_gil, stack, is_first};
}

// Reading a key that is half set would clear it.
bool is_setting_key(const Walk& walk) {
  return walk.registers.at[arch::pc] - reinterpret_cast<std::uint64_t>(&pthread_setspecific) < 512;
}

void note_outcome(SharedStatus& status, bool is_read) {
  const PythonState before = status.state.load(std::memory_order_relaxed);
  if (before != PythonState::read) status.state = is_read ? PythonState::read : PythonState::unreadable;
}

}  // namespace

struct Stack::Workspace {
  Frame native[Path::capacity];
  FrameReader for_samples;
  FrameReader for_calls;     // A sample can interrupt a wrapper.
  bool is_reading_for_call;  // So can a handler of the application's, which may call another wrapper.
};

Stack::Workspace* Stack::workspace() {
  Workspace* known = workspace_.load(std::memory_order_relaxed);
  if (known != nullptr) return known;
  auto* const mapped = reinterpret_cast<Workspace*>(map_private(sizeof(Workspace)));
  if (mapped == nullptr) return nullptr;
  if (workspace_.compare_exchange_strong(known, mapped)) return mapped;
  system_call(SYS_munmap, mapped, sizeof *mapped);
  return known;
}

void Stack::prefetch() const {
  if (const Workspace* const known = workspace_.load(std::memory_order_relaxed))
    known->for_samples.prefetch();
}

std::uint64_t Stack::own_state(Interpreter& interpreter, bool may_search) {
  std::uint64_t state = interpreter.state_by_key();
  if (state != 0 && state == checked_state_.load(std::memory_order_relaxed)) return state;
  if (!interpreter.is_own_state(state)) state = may_search ? interpreter.find_key() : 0;
  checked_state_.store(state, std::memory_order_relaxed);
  return state;
}

WalkEnd Stack::walk(Thread& thread, const Thread& owner, Walk& walk, Path& path,
                    const SignalsBlocked& blocked) {
  Process& process = *thread.process;
  // Calls of the interpreter look like recursion, so folding waits until they have their Python names.
  const std::uint32_t fold_from = path.fold_from();
  if (process.python.is_ready()) path.fold_only_when_full();
  const WalkEnd end = process.unwinder.walk(walk, path, process.segment, blocked);
  if (!process.python.update(path, process.unwinder.modules(), process.segment)) return end;
  return add_frames(thread, owner, walk, end, path, fold_from);
}

WalkEnd Stack::add_frames(Thread& thread, const Thread& owner, Walk& walk, WalkEnd end, Path& path,
                          std::uint32_t fold_from) {
  Segment& segment = thread.process->segment;
  Interpreter& interpreter = thread.process->python;
  Workspace* const space = workspace();
  if (space == nullptr) return end;

  const std::span native(space->native, path.size());
  bool is_in_interpreter = false, is_evaluating = false;
  for (std::uint32_t index = 0; index < native.size(); ++index) {
    native[index] = path.from_root(native.size() - 1 - index);
    is_in_interpreter = is_in_interpreter || native[index].location.module() == interpreter.module;
    is_evaluating = is_evaluating || (index > 0 && native[index].function() == interpreter.evaluator);
  }

  FrameSource source{};
  if (&owner != &thread) {
    source = {owner.walk.python.region_state_.load(std::memory_order_relaxed), true, {}};
  } else if ((is_in_interpreter || end == WalkEnd::cut) && !is_setting_key(walk)) {
    source = own_source(own_state(interpreter, is_in_interpreter), interpreter, thread.stack,
                        walk.registers.at[arch::sp]);
  }
  std::span<PythonFrame> frames;
  if (source.state != 0) {
    frames = space->for_samples.read(source, interpreter, segment);
    walk.cost += space->for_samples.cost();
  }
  if (!frames.empty() || (is_evaluating && &owner == &thread))
    note_outcome(segment.header().python, !frames.empty());

  path.clear(fold_from);
  const bool is_whole = frames.empty() || space->for_samples.is_whole();
  const bool reaches_root = end == WalkEnd::root && is_whole;
  const std::uint64_t limit = reaches_root || walk.boundary == 0 ? ~std::uint64_t{0} : walk.boundary;
  // If only the inner Python frames fitted, the native ones between them can't be placed.
  const auto kept =
      is_whole ? native.end() : std::ranges::find(native, interpreter.evaluator, &Frame::function);
  splice({{native.begin(), kept}, frames, reaches_root, limit}, interpreter, path);
  return is_whole ? end : WalkEnd::cut;
}

std::uint64_t Stack::hash_frames(Thread& thread) {
  Interpreter& interpreter = thread.process->python;
  // The interpreter may have been unloaded since the last sample, and without being shut down.
  if (thread.process->segment.modules()[interpreter.module].mapped_at == 0) return 0;
  const std::uint64_t state = own_state(interpreter, false);
  Workspace* const space = state != 0 ? workspace() : nullptr;
  if (space == nullptr) return 0;
  const FrameSource source = own_source(state, interpreter, thread.stack,
                                        reinterpret_cast<std::uint64_t>(__builtin_frame_address(0)));
  if (source.state == 0 || std::exchange(space->is_reading_for_call, true)) return 0;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  std::uint64_t key = 0;
  for (const PythonFrame& frame : space->for_calls.read(source, interpreter, thread.process->segment)) {
    key = hash_word(key, std::uint64_t{frame.named.record} << 32 | frame.named.position);
  }
  charge(space->for_calls.cost());
  std::atomic_signal_fence(std::memory_order_seq_cst);
  space->is_reading_for_call = false;
  return key;
}

void Stack::charge(Nanos cost) {
  constexpr Nanos slow_read = 30'000;
  if (cost >= slow_read) paid_until_ = std::max(paid_until_.load(), now()) + 100 * cost;
}

bool Stack::is_in_debt() {
  constexpr Nanos most_credit = 1'000'000'000;
  const Nanos time = now(), paid_until = paid_until_;
  if (paid_until <= time) paid_until_ = 0;
  return paid_until > time + most_credit;
}

}  // namespace ov::sampler::python
