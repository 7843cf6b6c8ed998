#include "interposer/threads.h"

#include <pthread.h>
#include <sys/auxv.h>

#include <cerrno>
#include <utility>

#include "interposer/hooks.h"
#include "interposer/loader.h"
#include "interposer/process.h"
#include "interposer/signals.h"

extern "C" void* __libc_stack_end;

namespace ov::interposer {
namespace {

using sampler::SignalsBlocked;
using sampler::system_call;
using sampler::Thread;

// Also used by the application's handlers that ask for an alternate stack and have none.
constexpr std::size_t signal_stack_size = 128 * 1024;

// One private mapping holds a guard page, the signal stack and this. It is kept for the next thread, so a
// program that starts thousands has only as many as run at once.
struct Seat {
  Thread thread;
  Seat* next_free;
  Seat* next_made;
  void* (*routine)(void*);
  void* argument;
  sampler::Nanos created;
  std::size_t stack_size;
  bool is_leaving;

  char* signal_stack() { return reinterpret_cast<char*>(this) - signal_stack_size; }
};

struct Seats {
  sampler::Mutex mutex;
  Seat* first_free;
  Seat* last_free;
  std::atomic<Seat*> made;
  char* shared_end;
  std::uint32_t count;
};
// Without constinit, its constructor would run after the first thread has taken a seat.
constinit Seats seats{};

pthread_key_t seat_key;
bool has_seat_key;
std::size_t locals_above_descriptor;
// Outlives the Thread in a forked child.
thread_local sampler::StackBounds own_stack;

Seat* make_seat(sampler::Process& process) {
  const sampler::Geometry& geometry = process.segment.geometry();
  sampler::Header& header = process.segment.header();
  const std::size_t page = sampler::host.page_size;
  const std::size_t size = private_bytes_per_thread();
  char* const memory = seats.count < geometry.slots ? sampler::map_private(size) : nullptr;
  if (memory == nullptr) return nullptr;
  if (seats.count == 0) seats.shared_end = reinterpret_cast<char*>(&header) + geometry.tables_size();
  char* const slot = sampler::map_following(seats.shared_end, geometry.slot_size(), page);
  if (slot == nullptr) {
    system_call(SYS_munmap, memory, size);
    return nullptr;
  }
  seats.shared_end = slot + geometry.slot_size();
  header.slots_used.store(++seats.count, std::memory_order_release);

  Seat* const seat = reinterpret_cast<Seat*>(memory + page + signal_stack_size);
  system_call(SYS_mprotect, memory, page, PROT_NONE);
  system_call(SYS_madvise, seat, sizeof(Seat), MADV_WIPEONFORK);
  seat->thread.process = &process;
  seat->thread.slot = reinterpret_cast<sampler::Slot*>(slot);
  seat->next_made = seats.made;
  seats.made = seat;
  return seat;
}

Seat* take_seat(sampler::Process& process, const SignalsBlocked& blocked) {
  const sampler::Mutex::Held held(seats.mutex, blocked);
  Seat* const seat = seats.first_free;
  if (seat == nullptr || seat->thread.log_room() < process.segment.geometry().log_entries / 2) {
    return make_seat(process);
  }
  seats.first_free = seat->next_free;
  return seat;
}

void free_seat(Seat* seat, const SignalsBlocked& blocked) {
  const sampler::Mutex::Held held(seats.mutex, blocked);
  seat->next_free = nullptr;
  // One whose log has room goes first, which keeps to a few seats. A full one waits for the collector.
  if (seats.first_free == nullptr) {
    seats.first_free = seats.last_free = seat;
  } else if (seat->thread.log_room() >= seat->thread.process->segment.geometry().log_entries / 2) {
    seat->next_free = seats.first_free;
    seats.first_free = seat;
  } else {
    seats.last_free = seats.last_free->next_free = seat;
  }
}

void leave_seat(void* argument) {
  Seat* const seat = static_cast<Seat*>(argument);
  if (sampler::current_thread() != &seat->thread) return;
  // A key that is set again has its destructor called again, after those of the application's keys.
  if (!std::exchange(seat->is_leaving, true) && pthread_setspecific(seat_key, seat) == 0) return;
  const SignalsBlocked blocked;
  seat->thread.stop(blocked);
  if (drop_signal_stack()) free_seat(seat, blocked);
}

void occupy_seat(Seat& seat, const sampler::ThreadStart& start, const SignalsBlocked& blocked) {
  own_stack = start.stack;
  seat.is_leaving = false;
  offer_signal_stack(seat.signal_stack(), signal_stack_size);
  seat.thread.start(start, blocked);
  // A key's destructor runs however the thread ends.
  if (has_seat_key) pthread_setspecific(seat_key, &seat);
  seat.thread.process->stay_if_halted();
}

[[gnu::noinline]] void begin_thread(Seat& seat) {
  adopt_mask();
  // glibc keeps a thread's descriptor at the top of its stack, less than `margin` from the end.
  const std::size_t margin = 8192 + locals_above_descriptor;
  const auto top = static_cast<std::uint64_t>(pthread_self());
  const auto here = reinterpret_cast<std::uint64_t>(__builtin_frame_address(0));
  const sampler::StackBounds stack{top - seat.stack_size + margin, top, here, false};
  occupy_seat(seat, {seat.created, stack, reinterpret_cast<std::uint64_t>(seat.routine), true},
              SignalsBlocked());
}

// Ends in a tail call, so that no frame of ours stays under the thread's own.
void* run_thread(void* argument) {
  Seat& seat = *static_cast<Seat*>(argument);
  begin_thread(seat);
  return seat.routine(seat.argument);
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
  Seat* const seat = take_seat(*process, SignalsBlocked());
  errno = saved;
  if (seat == nullptr) {
    process->segment.count(sampler::Loss::thread_unsampled);
    return create(routine, argument);
  }
  seat->routine = routine;
  seat->argument = argument;
  seat->stack_size = stack_size_of(attributes);
  seat->created = sampler::now();
  const int result = create(run_thread, seat);
  if (result != 0) free_seat(seat, SignalsBlocked());
  return result;
}

}  // namespace

void start_first_thread(sampler::Process& process, sampler::Nanos start, const SignalsBlocked& blocked) {
  static bool has_run = false;
  const bool is_forked = std::exchange(has_run, true);
  sampler::StackBounds stack = own_stack;
  if (!is_forked) {
    has_seat_key = pthread_key_create(&seat_key, leave_seat) == 0;
    if (sampler::arch::thread_locals_follow_descriptor) locals_above_descriptor = thread_local_bytes();
    const auto end = reinterpret_cast<std::uint64_t>(__libc_stack_end);
    stack = {end & ~(sampler::host.page_size - 1), end + 8, end - 256, true};
  }
  Seat* const seat = take_seat(process, blocked);
  if (seat == nullptr) return process.segment.count(sampler::Loss::thread_unsampled);
  occupy_seat(*seat, {is_forked ? start : sampler::now(), stack, getauxval(AT_ENTRY), is_forked}, blocked);
}

void halt_other_threads(sampler::Process& process) {
  process.halted_until = ~sampler::Nanos{0};
  const long pid = system_call(SYS_getpid);
  for (const Seat* seat = seats.made; seat != nullptr; seat = seat->next_made) {
    if (seat->thread.active && &seat->thread != sampler::this_thread) {
      system_call(SYS_tgkill, pid, seat->thread.slot->facts.tid, SIGURG);
    }
  }
}

bool has_any_samples() {
  for (const Seat* seat = seats.made; seat != nullptr; seat = seat->next_made) {
    if (seat->thread.has_samples) return true;
  }
  return false;
}

std::size_t private_bytes_per_thread() {
  return sampler::host.page_size + signal_stack_size + sizeof(Seat);
}

void forget_threads() {
  sampler::this_thread = nullptr;
  seats.mutex.reset_after_fork();
  seats.first_free = nullptr;
  seats.made = nullptr;
  seats.count = 0;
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
