#include "interposer/process.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/resource.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "interposer/children.h"
#include "interposer/collector_link.h"
#include "interposer/gomp.h"
#include "interposer/hooks.h"
#include "interposer/interrupted_wrapper.h"
#include "interposer/io/counted_calls.h"
#include "interposer/loader.h"
#include "interposer/message.h"
#include "interposer/shared_memory.h"
#include "interposer/signals/actions.h"
#include "interposer/signals/masks.h"
#include "interposer/threads.h"
#include "job/environment.h"

namespace ov::interposer {
namespace {

using sampler::Nanos;
using sampler::now;
using sampler::system_call;

// If exit takes longer than this after our part, it may need a lock that a halted thread holds.
constexpr Nanos longest_rest_of_exit = 500'000'000;

constinit Origin origin;
sampler::Process* the_process;
long own_pid;
sampler::Mutex pause_mutex;

// What a forked child needs to know of its parent's header, which it doesn't inherit.
struct {
  bool follow;
  Nanos paused_until;
} for_child;

// Every rank would have the same to say, and so would every command of a script.
void warn_once(std::initializer_list<std::string_view> pieces) {
  if (origin.launch.rank > 0 || *job::variable("OVCOLLECT_WARNED") != '\0') return;
  job::set_variable("OVCOLLECT_WARNED", "1");
  print_warning(pieces);
}

void unmap_process(sampler::Process* process) {
  system_call(SYS_munmap, process, sizeof *process);
}

struct Failure {
  const char* step = nullptr;
  long error = 0;
  const char* remedy = nullptr;
};

bool found_collector_busy;

// Async-signal-safe, since it also runs in the child of a fork.
Failure begin_profile(Nanos start, Nanos paused_until) {
  const sampler::SignalsBlocked blocked;
  const Nanos mapping = now();
  auto* const process = reinterpret_cast<sampler::Process*>(sampler::map_private(sizeof(sampler::Process)));
  const long memory = process == nullptr ? -ENOMEM : create_shared_memory(process->segment, origin, start);
  if (memory < 0) {
    if (process != nullptr) unmap_process(process);
    return {"make its shared memory", memory, "raise `ulimit -f`, `ulimit -n` or `ulimit -v`"};
  }
  // A child made without fork(), which runs no fork handler, then finds nothing to profile with.
  const bool is_wiped = system_call(SYS_madvise, process, sizeof *process, MADV_WIPEONFORK) == 0;
  sampler::system_info.unwiped_pid = is_wiped ? 0 : own_pid;
  sampler::Header& header = process->segment.header();
  header.pauses.begin(start, paused_until);
  header.clocks.at_start_ns = process_cpu_time();

  const Nanos attaching = now();
  const long error = attach_to_collector(origin, header, memory, blocked);
  system_call(SYS_close, memory);
  if (error != 0) {
    system_call(SYS_munmap, &header, process->segment.geometry().tables_size());
    unmap_process(process);
    return {"reach its collector", error,
            "check that all of ovcollect is installed on this host, and `ulimit -u`"};
  }

  const Nanos starting = now();
  process->sampled = header.sampled;
  process->timer_budget = static_cast<long>(resource_limit(RLIMIT_SIGPENDING) / 4);
  process->locked_page_budget =
      static_cast<long>(resource_limit(RLIMIT_MEMLOCK) / 2 / sampler::system_info.page_size);
  the_process = process;
  if (header.sampled) {
    // Events count from the first instruction, so with any there is reason to wait for their encodings.
    if (header.events.size + header.presets.size > 0) await_config(header);
    if (!origin.settings.no_io_counts) io::start_counting(*process, origin.executable);
    take_signals(blocked);
    start_first_thread(*process, start, blocked);
  }
  header.new_maps_time = attaching - mapping;
  header.reach_collector_time = starting - attaching;
  header.start_sampling_time = now() - starting;
  return {};
}

void before_fork() {
  sampler::Process* const process = profiled_process();
  for_child.follow = process != nullptr && process->sampled && !process->segment.header().stopped;
  if (process != nullptr) for_child.paused_until = process->segment.header().pauses.until();
  save_for_interrupted_wrapper(process);
}

void forget_parents_profile() {
  sampler::io::counted_process = nullptr;
  the_process = nullptr;
  forget_threads();
}

// The child is a process of its own, with none of its parent's samples.
void after_fork_in_child() {
  const int saved = errno;
  own_pid = system_call(SYS_getpid);
  sampler::Process* const parents = the_process;
  forget_parents_profile();
  if (!restore_saved_in_child() && parents != nullptr) unmap_process(parents);
  pause_mutex.reset_after_fork();
  if (for_child.follow) begin_profile(now(), for_child.paused_until);
  // The thread that forked may not have been sampled, or may not have moved to the present signal yet.
  if (sample_signal_bit != signal_bit(sampler::sample_signal)) adopt_mask();
  errno = saved;
}

// A batch system may kill the collector as soon as a rank or the job's script has ended, so those wait for
// it. The short commands of a script don't.
bool must_wait_at_exit(const sampler::Header& header) {
  const bool is_short = now() - header.start < sampler::short_process_life_ns &&
                        process_cpu_time() - header.clocks.at_start_ns < sampler::short_process_cpu_ns;
  // Until the collector has seen the process, it is unknown whether that is the rank or one of its children.
  const bool may_be_rank = header.rank >= 0 && header.collector_pid == 0;
  if (header.awaited || header.mpi_init != 0 || may_be_rank) return true;
  const bool has_data = has_any_samples() || header.named_region_rows_used > 0;
  return header.is_reporter ? !is_short || has_data : !is_short && has_data;
}

// Without us the process would be gone by now. So while it waits for the collector, none of the application
// may run: a thread or a handler would find its static objects destroyed, or end it with another status.
void end_profile() {
  sampler::Process* const process = profiled_process();
  static std::atomic<long> ended_pid;
  if (process == nullptr || !is_own_memory() || ended_pid.exchange(own_pid) == own_pid) return;
  sampler::Header& header = process->segment.header();
  const Nanos stopping = now();
  sampler::SignalsBlocked blocked;
  const bool waits = must_wait_at_exit(header);
  if (waits) halt_other_threads(*process);
  if (sampler::Thread* const thread = sampler::current_thread()) thread->stop(blocked);
  note_final_clocks(header);
  header.end = now();
  header.stop_sampling_time = header.end - stopping;
  if (!waits) {
    header.life = sampler::Life::exited;
    return;
  }
  wait_until_saved(header);
  blocked.keep_for_good();
  process->halted_until = now() + longest_rest_of_exit;
}

void end_profile_at_exit(int, void*) {
  // This is exit's own last step. A launcher may kill a rank that waits, and its output must be out by then.
  ::fcloseall();
  end_profile();
}

[[gnu::constructor]] void start_at_load() {
  start_once();
}

void start_profile(bool uses_mpi) {
  find_all_next();
  find_global_openmp();
  own_pid = system_call(SYS_getpid);
  if (!origin.discover(uses_mpi)) {
    if (origin.role != job::Role::helper) exclude_from_profile(origin);
    return;
  }
  describe_host();
  const Nanos start = now();
  remember_standard_error();
  // Valgrind runs a translation of the program, and allows neither our shared mappings nor perf's signals.
  if (std::strstr(job::variable("LD_PRELOAD"), "/vgpreload_core-") != nullptr)
    return warn_once(
        {"a program under Valgrind can't be sampled; it runs as usual. Profile it without Valgrind"});
  if (*origin.settings.error != '\0') warn_once({origin.settings.error});

  const Failure failure = begin_profile(start, start + static_cast<Nanos>(origin.settings.delay_s * 1e9));
  // The collector's trouble is reported once, by one process, and this one's time shows as not sampled.
  found_collector_busy = failure.error == -EBUSY;
  if (found_collector_busy) return;
  if (failure.step != nullptr) {
    return warn_once({"this process is not profiled, since it could not ", failure.step, ": ",
                      std::strerror(static_cast<int>(-failure.error)), "; ", failure.remedy});
  }
  adopt_mask();
  if (the_process->sampled && sampler::current_thread() == nullptr) {
    warn_once({"the main thread is not sampled, for lack of memory; raise `ulimit -v`"});
    // A collector that lacks memory too needs no warning of its own. One that runs sets this again.
    the_process->segment.header().is_reporter = false;
  }
  pthread_atfork(before_fork, drop_saved_in_parent, after_fork_in_child);
  // Unlike atexit from a library, on_exit runs after every destructor.
  ::on_exit(end_profile_at_exit, nullptr);
  std::at_quick_exit(end_profile);
}

void start_keeping_errno(bool uses_mpi) {
  const int saved = errno;
  start_profile(uses_mpi);
  dlerror();
  errno = saved;
}

}  // namespace

void start_once() {
  static std::atomic<bool> started;
  if (!started.load(std::memory_order_relaxed) && !started.exchange(true)) start_keeping_errno(false);
}

void start_for_mpi() {
  start_once();
  // A rank that loads MPI late, as Python does, gets a second chance, and now waits for its turn.
  if (origin.role == job::Role::helper || (found_collector_busy && !origin.has_mpi))
    start_keeping_errno(true);
}

sampler::Process* profiled_process() {
  const bool is_there = the_process != nullptr && the_process->segment.exists();
  return is_there && !sampler::is_unwiped_child() ? the_process : nullptr;
}

bool is_own_memory() {
  return system_call(SYS_getpid) == own_pid;
}

long fork_without_handlers(long (*function)(long, long, long, long, long, long), long number, long flags) {
  save_for_interrupted_wrapper(profiled_process());
  const long child = function(number, flags, 0, 0, 0, 0);
  if (static_cast<pid_t>(child) != 0) {
    drop_saved_in_parent();
  } else if (restore_saved_in_child()) {
    forget_parents_profile();
  }
  return child;
}

void set_paused(bool paused) {
  sampler::Process* const process = profiled_process();
  if (process == nullptr) return;
  const sampler::SignalsBlocked blocked;
  const sampler::Mutex::Held held(pause_mutex, blocked);
  sampler::Pauses& pauses = process->segment.header().pauses;
  const Nanos time = now();
  if (sampler::Thread* const thread = sampler::current_thread()) thread->account_pause(time);
  if (paused) {
    pauses.pause(time);
  } else {
    pauses.resume(time);
  }
}

// AddressSanitizer refuses to start unless it is the first library, for fear of another's malloc. Ours
// only passes calls on.
OV_WRAP(const char*, __asan_default_options, void) {
  return "verify_asan_link_order=0";
}

OV_WRAP(long, _Fork, long, long, long, long, long, long) {
  return fork_without_handlers(OV_NEXT(_Fork), 0, 0);
}

OV_WRAP(void, _exit, int status) {
  end_profile();
  OV_NEXT(_exit)(status);
}

OV_WRAP(void, _Exit, int status) {
  wrap__exit(status);
}

}  // namespace ov::interposer
