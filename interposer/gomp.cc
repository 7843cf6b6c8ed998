// libgomp has no tool interface. Each call that opens a region gets a body of ours, which notes the thread's
// place in the team and runs the real one.
#include "interposer/gomp.h"

#include <dlfcn.h>

#include <bit>
#include <string_view>
#include <utility>

#include "interposer/dynamic_section.h"
#include "interposer/hooks.h"
#include "interposer/loader.h"
#include "interposer/now/current_call.h"
#include "interposer/process.h"

// clang-format off
#define OV_GOMP_OPENERS(X)                                                                                 \
  X(GOMP_parallel) X(GOMP_parallel_reductions) X(GOMP_parallel_sections) X(GOMP_parallel_loop_static)      \
  X(GOMP_parallel_loop_dynamic) X(GOMP_parallel_loop_guided) X(GOMP_parallel_loop_runtime)                 \
  X(GOMP_parallel_loop_nonmonotonic_dynamic) X(GOMP_parallel_loop_nonmonotonic_guided)                     \
  X(GOMP_parallel_loop_nonmonotonic_runtime) X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)
// Calls in which a thread may sleep, which libgomp does without libc. They take at most one argument.
#define OV_GOMP_WAITS(X)                                                                                   \
  X(GOMP_barrier) X(GOMP_loop_end) X(GOMP_sections_end) X(GOMP_ordered_start) X(GOMP_single_copy_start)    \
  X(GOMP_critical_start) X(GOMP_critical_name_start)
// Each with the function that takes the lock only if it is free. Nestable locks are left alone: libgomp has two
// layouts for them, and some versions of dlsym give the obsolete one.
#define OV_OPENMP_LOCKS(X) X(omp_set_lock, omp_test_lock) X(omp_set_lock_, omp_test_lock_)
// clang-format on

// The start of this library, whose data follows its code.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start;

namespace ov::interposer {
namespace {

using Body = void(void*);
using Opener = long(Body*, void*, long, long, long, long, long, long);

#define OV_GOMP_NUMBER(name) name##_index,
#define OV_GOMP_NAME(name) #name,
enum OpenerIndex { OV_GOMP_OPENERS(OV_GOMP_NUMBER) opener_count };
constexpr const char* opener_names[] = {OV_GOMP_OPENERS(OV_GOMP_NAME)};

#define OV_LOCK_NUMBERS(set, test) OV_GOMP_NUMBER(set) OV_GOMP_NUMBER(test)
#define OV_LOCK_NAMES(set, test) OV_GOMP_NAME(set) OV_GOMP_NAME(test)
enum WaitIndex { OV_GOMP_WAITS(OV_GOMP_NUMBER) OV_OPENMP_LOCKS(OV_LOCK_NUMBERS) wait_count };
constexpr const char* wait_names[] = {OV_GOMP_WAITS(OV_GOMP_NAME) OV_OPENMP_LOCKS(OV_LOCK_NAMES)};
using Wait = long(long);

struct Runtime {
  template <class Find>
  void bind(Find find) {
    for (int i = 0; i < opener_count; ++i) openers[i] = reinterpret_cast<Opener*>(find(opener_names[i]));
    for (int i = 0; i < wait_count; ++i) waits[i] = reinterpret_cast<Wait*>(find(wait_names[i]));
    thread_number = reinterpret_cast<int (*)()>(find("omp_get_thread_num"));
    team_size = reinterpret_cast<int (*)()>(find("omp_get_num_threads"));
  }

  Opener* openers[opener_count];
  Wait* waits[wait_count];
  int (*thread_number)();
  int (*team_size)();
};

// Python's wheels each bring a libgomp of their own, so a library that was loaded later has its own entry.
struct User {
  std::atomic<bool> taken;
  std::atomic<std::uint64_t> low, high;
  Runtime runtime;
};

Runtime global_runtime;
constinit User users[1024]{};
std::atomic<std::size_t> users_seen;

// The runtime that the loader has bound the object's other OpenMP calls to, if it has bound any yet.
LoadedObject runtime_bound_in(const LoadedObject& object) {
  const LoadedObject self = object_at(&global_runtime);
  const auto is_elsewhere = [&](std::string_view, const void* address) {
    const LoadedObject target = object_at(address);
    return target.name != nullptr && target.low != object.low && target.low != self.low;
  };
  for (const std::string_view prefix : {"GOMP_", "omp_"}) {
    if (const void* const target = DynamicSection(object).find_binding(prefix, is_elsewhere))
      return object_at(target);
  }
  return {};
}

const Runtime& runtime_for(Body* body, Runtime& spare) {
  if (global_runtime.openers[0] != nullptr) return global_runtime;
  const auto address = reinterpret_cast<std::uint64_t>(body);
  for (std::size_t i = 0; i < users_seen.load(std::memory_order_relaxed); ++i) {
    if (address < users[i].high.load(std::memory_order_acquire) && address >= users[i].low)
      return users[i].runtime;
  }

  const LoadedObject object = object_at(reinterpret_cast<const void*>(body));
  // This thread may be one that a constructor waits for, under the loader's lock. So the loader is asked
  // last.
  LoadedObject provider = runtime_bound_in(object);
  if (provider.name == nullptr) provider = only_definer("GOMP_parallel");
  if (provider.name == nullptr)
    provider = object_at(find_definition("GOMP_parallel", reinterpret_cast<const void*>(body)));
  spare.bind([&](const char* name) { return DynamicSection(provider).function(name); });
  if (!spare.openers[0] || !spare.thread_number || !spare.team_size) {
    spare.bind([&](const char* name) { return find_from(provider, name); });
    dlerror();
  }
  for (std::size_t i = 0; i < std::size(users); ++i) {
    if (users[i].taken.exchange(true)) continue;
    users[i].runtime = spare;
    users[i].low = object.low;
    users[i].high = object.high;
    for (std::size_t seen = users_seen; seen <= i && !users_seen.compare_exchange_weak(seen, i + 1);)
      continue;
    break;
  }
  return spare;
}

// The function of the region that the thread is running, or has last run.
thread_local Body* current_body;

[[gnu::noinline]] Wait* find_wait(WaitIndex index, const void* caller) {
  start_once();
  // A body that ends with a barrier jumps to it, and the caller is then run_member.
  const auto address = reinterpret_cast<std::uint64_t>(caller);
  const bool is_ours = address >= reinterpret_cast<std::uint64_t>(&__ehdr_start) &&
                       address < reinterpret_cast<std::uint64_t>(&global_runtime);
  const void* const user = is_ours ? reinterpret_cast<const void*>(current_body) : caller;
  Runtime spare;
  Wait* const wait = runtime_for(reinterpret_cast<Body*>(const_cast<void*>(user)), spare).waits[index];
  // A library of stubs has the locks, and no regions.
  return wait != nullptr ? wait : reinterpret_cast<Wait*>(find_definition(wait_names[index], user));
}

[[gnu::always_inline]] inline Wait* wait_function(WaitIndex index) {
  Wait* const global = global_runtime.waits[index];
  return global != nullptr ? global : find_wait(index, __builtin_return_address(0));
}

// Inlined, so that its caller is the wrapper's.
[[gnu::always_inline]] inline long wait_in_runtime(WaitIndex index, long argument) {
  Wait* const wait = wait_function(index);
  if (wait == nullptr) return 0;
  const CurrentCall current(reinterpret_cast<const void*>(wait), sampler::CallKind::blocking);
  const long result = wait(argument);
  current.returned();
  return result;
}

void run_member(void* argument) {
  const auto ticket = std::bit_cast<sampler::Ticket>(argument);
  const sampler::RegionBody& region_body = ticket.region_body();
  const Runtime& runtime = *static_cast<const Runtime*>(region_body.runtime);
  is_region_announced = false;
  sampler::Thread* const thread = sampler::current_thread();
  if (thread != nullptr) {
    sampler::join_region(*thread, ticket, runtime.thread_number(), runtime.team_size());
    if (thread->slot->call.current().kind() != sampler::CallKind::mpi) thread->slot->call.enter({});
  }
  const auto end = std::bit_cast<sampler::CallState::Current>(region_body.end_call);
  Body* const outer_body = std::exchange(current_body, region_body.body);
  region_body.body(region_body.data);
  current_body = outer_body != nullptr ? outer_body : current_body;
  if (thread != nullptr && thread == sampler::current_thread() &&
      thread->slot->call.current().kind() != sampler::CallKind::mpi)
    thread->slot->call.enter(end);
}

// GOMP_parallel_reductions reads the first word of the body's data.
struct Reducing {
  void* reductions;
  void* ticket;
};

void run_reducing_member(void* argument) {
  run_member(static_cast<const Reducing*>(argument)->ticket);
}

long open_team(OpenerIndex index, Body* body, void* data, long a, long b, long c, long d, long e, long f) {
  start_once();
  Runtime spare;
  const Runtime& runtime = runtime_for(body, spare);
  Opener* const open = runtime.openers[index];
  sampler::Thread* const thread = sampler::current_thread();
  sampler::Region* const region = thread != nullptr ? sampler::next_region(*thread) : nullptr;
  if (region != nullptr) {
    region->site = sampler::path_of_wait(*thread, sampler::caller_of(reinterpret_cast<const void*>(open)));
    sampler::arch::capture(region->registers);
  }
  if (region == nullptr || !sampler::open_region(*thread, *region, reinterpret_cast<std::uint64_t>(body))) {
    return open(body, data, a, b, c, d, e, f);
  }

  // Even a store of the same values would take the line from every member's cache.
  const std::size_t body_index =
      (sampler::mix(reinterpret_cast<std::uint64_t>(body)) >> 32) % sampler::Region::body_count;
  const sampler::CallState::Current outer = thread->slot->call.current();
  const sampler::CallState::Current end(sampler::CallKind::region_end, region->site,
                                        region->record - thread->process->segment.regions());
  if (const sampler::RegionBody region_body{body, data, &runtime, end.bits};
      region->bodies[body_index] != region_body) {
    region->bodies[body_index] = region_body;
  }
  void* const ticket = std::bit_cast<void*>(sampler::Ticket(thread->team, body_index));
  const bool reduces = index == GOMP_parallel_reductions_index;
  Reducing reducing{reduces ? *static_cast<void**>(data) : nullptr, ticket};
  is_region_announced = true;
  const long result = reduces ? open(run_reducing_member, &reducing, a, b, c, d, e, f)
                              : open(run_member, ticket, a, b, c, d, e, f);
  // If the body forked, the child has another Thread.
  if (thread != sampler::current_thread()) return result;
  thread->slot->call.set_current(outer);
  sampler::close_region(*thread, *region);
  return result;
}

}  // namespace

constinit thread_local bool is_region_announced = false;

void find_global_openmp() {
  if (dlsym(RTLD_NEXT, "GOMP_parallel") == nullptr) return;
  global_runtime.bind([](const char* name) { return dlsym(RTLD_NEXT, name); });
}

void forget_unloaded_openmp_users() {
  for (std::size_t i = 0; i < users_seen; ++i) {
    std::uint64_t high = users[i].high;
    // After a tail call to a wait, the user is the caller's caller, which may outlive the runtime.
    const bool has_runtime =
        object_at(reinterpret_cast<const void*>(users[i].runtime.team_size)).name != nullptr;
    if (high == 0 || (has_runtime && object_at(reinterpret_cast<const void*>(high - 1)).high == high))
      continue;
    if (users[i].high.compare_exchange_strong(high, 0)) users[i].taken = false;
  }
}

#define OV_WRAP_GOMP(name)                                                                      \
  OV_WRAP(long, name, Body* body, void* data, long a, long b, long c, long d, long e, long f) { \
    return open_team(name##_index, body, data, a, b, c, d, e, f);                               \
  }
OV_GOMP_OPENERS(OV_WRAP_GOMP)

#define OV_WRAP_GOMP_WAIT(name)                     \
  OV_WRAP(long, name, long argument) {              \
    return wait_in_runtime(name##_index, argument); \
  }
OV_GOMP_WAITS(OV_WRAP_GOMP_WAIT)

// A lock that is free needs no watching.
#define OV_WRAP_OPENMP_LOCK(set, test)                                        \
  OV_WRAP(void, set, long lock) {                                             \
    Wait* const take_if_free = wait_function(test##_index);                   \
    if (take_if_free == nullptr || static_cast<int>(take_if_free(lock)) == 0) \
      wait_in_runtime(set##_index, lock);                                     \
  }
OV_OPENMP_LOCKS(OV_WRAP_OPENMP_LOCK)

}  // namespace ov::interposer
