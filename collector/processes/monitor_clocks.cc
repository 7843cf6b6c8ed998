// The part of ProcessMonitor that compares the process's CPU clock with its threads' clocks.
#include <unistd.h>

#include "collector/process_monitor.h"

namespace ov::collector {
namespace {

// No clock can have run for longer than all of the host's CPUs have. A process may write any number.
bool is_possible_cpu_time(Nanos time, Nanos wall_time) {
  static const auto cpus = static_cast<Nanos>(::sysconf(_SC_NPROCESSORS_CONF));
  return time / cpus <= wall_time + millisecond;
}

}  // namespace

void ProcessMonitor::join(ProcessTree& tree, std::uint64_t rank_key) {
  const Nanos clock = view_.header().clocks.at_start_ns;
  clock_ = clock_at_start_ = is_possible_cpu_time(clock, now(CLOCK_BOOTTIME)) ? clock : 0;
  clock_of_earlier_programs_ = tree.begin(pid_, static_cast<int>(identity_.parent_pid), clock_, rank_key);
  if (!identity_.sampled) tree.exclude(pid_);
  view_.header().collector_pid = ::getpid();
}

void ProcessMonitor::report_children(ProcessTree& tree) {
  sampler::Header& header = view_.header();
  if (!view_.is_intact()) return;
  const Nanos time = now(), age = time - std::min(time, start_);
  if (const Nanos paused = header.pauses.total(time); paused > 0)
    tree.set_recorded_share(pid_,
                            paused >= age ? 0 : 1 - static_cast<double>(paused) / static_cast<double>(age));
  header.clocks.waited.take(children_taken_, [&](int child, std::uint64_t cpu_us) {
    // A child may be older than this program, if an earlier one of the process started it.
    if (is_possible_cpu_time(cpu_us * 1000, clock_of_earlier_programs_ > 0 ? time : age))
      tree.note_wait(pid_, child, cpu_us * 1000);
  });
}

std::optional<Nanos> ProcessMonitor::children_cpu() const {
  const sampler::Header& header = view_.header();
  const Nanos time = header.clocks.children_ns;
  const bool is_known = header.life != sampler::Life::running && view_.is_intact();
  return is_known && is_possible_cpu_time(time, now(CLOCK_BOOTTIME)) ? std::optional(time) : std::nullopt;
}

bool ProcessMonitor::was_recording_at_end() const {
  return !view_.header().pauses.covers(start_ + status_.end * 1000);
}

void ProcessMonitor::read_clock(Nanos time, bool is_there) {
  const sampler::Header& header = view_.header();
  const bool has_reported = header.life != sampler::Life::running;
  const Nanos clock = has_reported ? header.clocks.at_end_ns.load()
                      : is_there   ? read_process_clock(pid_).value_or(0)
                                   : 0;
  if (clock >= clock_at_start_ &&
      is_possible_cpu_time(clock - clock_at_start_, time - std::min(time, start_)))
    clock_ = has_reported ? clock : std::max(clock_, clock);
}

// Makes the process's figures add up to its clock.
void ProcessMonitor::count_unsampled_cpu() {
  if (!identity_.sampled) return;
  profile::Micros in_threads = 0;
  for (const profile::Thread& thread : total_.threads) in_threads += thread.cpu;
  const profile::Micros start = micros_between(clock_of_earlier_programs_, clock_at_start_);
  if (status_.paused > 0) {
    // The threads' clocks leave the pauses out, and the process's clock doesn't.
    status_.start_cpu = view_.header().pauses.total(start_ + 1000) > 0 ? 0 : start;
    status_.unsampled_cpu = 0;
    return;
  }
  // A process that was killed may have been gone before its clock was read again.
  if (in_threads > cpu() && status_.state == profile::ProcessState::died)
    clock_ = clock_at_start_ + in_threads * 1000;
  const profile::Micros whole = start + cpu();
  const profile::Micros rest = whole - std::min(whole, in_threads);
  // The thread of a forked child counts from the fork, so a part of the start may be in its clock.
  // A little more than `start` is our own work, between reading the process's clock and the thread's.
  status_.start_cpu = rest < start + 1000 ? rest : start;
  status_.unsampled_cpu = rest - status_.start_cpu;
}

}  // namespace ov::collector
