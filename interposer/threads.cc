#include "interposer/threads.h"

#include <pthread.h>
#include <sys/auxv.h>

#include <cerrno>
#include <utility>

#include "interposer/hooks.h"
#include "interposer/loader.h"
#include "interposer/process.h"
#include "interposer/signals/masks.h"
#include "interposer/signals/stack.h"

extern "C" void* __libc_stack_end;

namespace ov::interposer {
namespace {

using sampler::SignalsBlocked;
using sampler::system_call;
using sampler::Thread;

// Also used by the application's handlers that ask for an alternate stack and have none.
constexpr std::size_t signal_stack_size = 128 * 1024;

// What one sampled thread needs. It is kept for the next thread, so a program that starts thousands one after
// another has only a few.
struct ThreadState {
  Thread thread;
  ThreadState* next_free;
  ThreadState* next_made;
  void* (*routine)(void*);
  void* argument;
  sampler::Nanos created;
  std::size_t stack_size;
  bool is_ending;  // Its key's destructor has run once.
  char* signal_stack;
};

struct ThreadStates {
  sampler::Mutex mutex;
  ThreadState* first_free;
  ThreadState* last_free;
  std::atomic<ThreadState*> made;
  char* shared_end;
  std::uint32_t count;   // In use, or free.
  std::uint32_t mapped;  // With those that no thread has had yet, which are the rest of this batch:
  ThreadState* next_state;
  char* next_signal_stack;
  char* next_slot;
};
// Without constinit, its constructor would run after the main thread has taken its state.
constinit ThreadStates states{};

pthread_key_t state_key;
bool has_state_key;
std::size_t locals_above_descriptor;
// Outlives the Thread in a forked child.
thread_local sampler::StackBounds own_stack;

// One private mapping holds a guard page, the batch's signal stacks, and then its states.
bool map_more_states(const sampler::Segment& segment) {
  const sampler::Geometry& geometry = segment.geometry();
  const std::size_t page = sampler::system_info.page_size;
  const std::size_t count = geometry.slots_to_map(states.mapped);
  const std::size_t size = page + count * (signal_stack_size + sizeof(ThreadState));
  char* const memory = count > 0 ? sampler::map_private(size) : nullptr;
  if (memory == nullptr) return false;
  if (states.mapped == 0)
    states.shared_end = reinterpret_cast<char*>(&segment.header()) + geometry.tables_size();
  states.next_slot = sampler::map_following(states.shared_end, count * geometry.slot_size(), page);
  if (states.next_slot == nullptr) {
    system_call(SYS_munmap, memory, size);
    return false;
  }
  states.shared_end = states.next_slot + count * geometry.slot_size();
  states.mapped += count;
  states.next_signal_stack = memory + page;
  states.next_state = reinterpret_cast<ThreadState*>(memory + page + count * signal_stack_size);
  system_call(SYS_mprotect, memory, page, PROT_NONE);
  system_call(SYS_madvise, states.next_state, count * sizeof(ThreadState), MADV_WIPEONFORK);
  return true;
}

ThreadState* make_state(sampler::Process& process) {
  if (states.count == states.mapped && !map_more_states(process.segment)) return nullptr;
  ThreadState* const state = states.next_state++;
  state->signal_stack = std::exchange(states.next_signal_stack, states.next_signal_stack + signal_stack_size);
  state->thread.attach(process, *reinterpret_cast<sampler::Slot*>(states.next_slot));
  states.next_slot += process.segment.geometry().slot_size();
  process.segment.header().slots_used.store(++states.count, std::memory_order_release);
  state->next_made = states.made;
  states.made = state;
  return state;
}

ThreadState* take_state(sampler::Process& process, const SignalsBlocked& blocked) {
  const sampler::Mutex::Held held(states.mutex, blocked);
  ThreadState* const state = states.first_free;
  if (state == nullptr || state->thread.log.is_half_full()) return make_state(process);
  states.first_free = state->next_free;
  return state;
}

void free_state(ThreadState* state, const SignalsBlocked& blocked) {
  const sampler::Mutex::Held held(states.mutex, blocked);
  state->next_free = nullptr;
  // One whose log has room is reused first, so that few are needed. A full one waits for the collector.
  if (states.first_free == nullptr) {
    states.first_free = states.last_free = state;
  } else if (!state->thread.log.is_half_full()) {
    state->next_free = states.first_free;
    states.first_free = state;
  } else {
    states.last_free = states.last_free->next_free = state;
  }
}

void end_thread(void* argument) {
  ThreadState* const state = static_cast<ThreadState*>(argument);
  if (sampler::current_thread() != &state->thread) return;
  // A key that is set again has its destructor called again, after those of the application's keys.
  if (!std::exchange(state->is_ending, true) && pthread_setspecific(state_key, state) == 0) return;
  const SignalsBlocked blocked;
  state->thread.stop(blocked);
  if (drop_signal_stack()) free_state(state, blocked);
}

void start_sampling(ThreadState& state, const sampler::ThreadStart& start, const SignalsBlocked& blocked) {
  own_stack = start.stack;
  state.is_ending = false;
  offer_signal_stack(state.signal_stack, signal_stack_size);
  state.thread.start(start, blocked);
  // A key's destructor runs however the thread ends.
  if (has_state_key) pthread_setspecific(state_key, &state);
  state.thread.process->stay_if_halted();
}

[[gnu::noinline]] void begin_thread(ThreadState& state) {
  // glibc keeps a thread's descriptor at the top of its stack, less than `margin` from the end.
  const std::size_t margin = 8192 + locals_above_descriptor;
  const auto top = static_cast<std::uint64_t>(pthread_self());
  const auto here = reinterpret_cast<std::uint64_t>(__builtin_frame_address(0));
  const sampler::StackBounds stack{top - state.stack_size + margin, top, here, false};
  start_sampling(state, {state.created, stack, reinterpret_cast<std::uint64_t>(state.routine), true},
                 SignalsBlocked());
  adopt_mask();
}

// Ends in a tail call, so that no frame of ours stays under the thread's own.
void* run_thread(void* argument) {
  ThreadState& state = *static_cast<ThreadState*>(argument);
  begin_thread(state);
  return state.routine(state.argument);
}

std::size_t stack_size_of(const pthread_attr_t* attributes) {
  pthread_attr_t defaults;
  if (attributes == nullptr) pthread_attr_init(&defaults);
  std::size_t size = 0;
  pthread_attr_getstacksize(attributes != nullptr ? attributes : &defaults, &size);
  return size;
}

// `create` starts a thread in the routine that it is given, and returns 0 if it did.
template <class Create>
int create_thread(const pthread_attr_t* attributes, void* (*routine)(void*), void* argument, Create create) {
  start_once();
  const MaskExposed mask;
  sampler::Process* const process = profiled_process();
  if (process == nullptr || !process->sampled) return create(routine, argument);
  const int saved = errno;
  ThreadState* const state = take_state(*process, SignalsBlocked());
  errno = saved;
  if (state == nullptr) {
    process->segment.count(Loss::thread_unsampled);
    return create(routine, argument);
  }
  state->routine = routine;
  state->argument = argument;
  state->stack_size = stack_size_of(attributes);
  state->created = sampler::now();
  const int result = create(run_thread, state);
  if (result != 0) free_state(state, SignalsBlocked());
  return result;
}

}  // namespace

void start_first_thread(sampler::Process& process, sampler::Nanos start, const SignalsBlocked& blocked) {
  static bool has_run = false;
  const bool is_forked = std::exchange(has_run, true);
  sampler::StackBounds stack = own_stack;
  if (!is_forked) {
    has_state_key = pthread_key_create(&state_key, end_thread) == 0;
    if (sampler::arch::thread_locals_follow_descriptor) locals_above_descriptor = thread_local_bytes();
    const auto end = reinterpret_cast<std::uint64_t>(__libc_stack_end);
    stack = {end & ~(sampler::system_info.page_size - 1), end + 8, end - 256, true};
  }
  ThreadState* const state = take_state(process, blocked);
  if (state == nullptr) return process.segment.count(Loss::thread_unsampled);
  start_sampling(*state, {is_forked ? start : sampler::now(), stack, getauxval(AT_ENTRY), is_forked},
                 blocked);
}

void halt_other_threads(sampler::Process& process) {
  process.halted_until = ~sampler::Nanos{0};
  const long pid = system_call(SYS_getpid);
  for (const ThreadState* state = states.made; state != nullptr; state = state->next_made) {
    if (state->thread.active && &state->thread != sampler::this_thread) {
      const siginfo_t wake = sampler::Sources::wake_info(state->thread.sources.signal());
      system_call(SYS_rt_tgsigqueueinfo, pid, state->thread.slot->facts.tid, wake.si_signo, &wake);
    }
  }
}

bool has_any_samples() {
  for (const ThreadState* state = states.made; state != nullptr; state = state->next_made) {
    if (state->thread.walk.has_run()) return true;
  }
  return false;
}

std::size_t private_bytes_per_thread() {
  return sampler::system_info.page_size + signal_stack_size + sizeof(ThreadState);
}

void forget_threads() {
  sampler::this_thread = nullptr;
  states.mutex.reset_after_fork();
  states.first_free = nullptr;
  states.made = nullptr;
  states.count = states.mapped = 0;
}

OV_WRAP(int, pthread_create, pthread_t* id, const pthread_attr_t* attributes, void* (*routine)(void*),
        void* argument) {
  return create_thread(attributes, routine, argument, [&](auto first_routine, void* first_argument) {
    return OV_NEXT(pthread_create)(id, attributes, first_routine, first_argument);
  });
}

// A C11 thread returns an int, which passes through run_thread in the same register.
OV_WRAP(int, thrd_create, pthread_t* id, void* (*routine)(void*), void* argument) {
  return create_thread(nullptr, routine, argument, [&](auto first_routine, void* first_argument) {
    return OV_NEXT(thrd_create)(id, first_routine, first_argument);
  });
}

}  // namespace ov::interposer
