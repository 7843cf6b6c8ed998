#include "collector/thread_record.h"

#include <bit>
#include <cstring>

namespace ov::collector {
namespace {

std::vector<std::uint32_t> cpus_in_mask(const sampler::ThreadFacts& facts) {
  std::vector<std::uint32_t> cpus;
  for (std::uint32_t word = 0; word < std::size(facts.affinity); ++word) {
    for (std::uint64_t bits = facts.affinity[word]; bits != 0; bits &= bits - 1) {
      cpus.push_back(word * 64 + std::countr_zero(bits));
    }
  }
  return cpus;
}

// The process may have left any byte in a bool.
bool is_set(const bool& flag) {
  return *reinterpret_cast<const unsigned char*>(&flag) != 0;
}

}  // namespace

void describe_thread(profile::Thread& thread, const sampler::ThreadFacts& facts, Nanos process_start) {
  thread.serial = facts.serial;
  thread.tid = facts.tid;
  thread.name.assign(facts.name, ::strnlen(facts.name, sizeof facts.name));
  if (facts.omp_thread >= 0) thread.omp_thread = facts.omp_thread;
  thread.in_openmp = is_set(facts.in_openmp);
  thread.engine = std::min(facts.engine, Engine::perf);
  thread.affinity = cpus_in_mask(facts);

  const Nanos time = now();
  thread.start = micros_between(process_start, std::min(facts.start, time));
  thread.end = std::max(thread.start, micros_between(process_start, std::min(facts.end, time)));
  thread.paused = std::min(thread.end - thread.start, micros_between(facts.paused_before, facts.paused));
  const profile::Micros all_cpu = micros_between(facts.cpu_before, facts.cpu);
  thread.cpu = std::min(thread.elapsed(), micros_between(facts.cpu_before + facts.cpu_in_pauses, facts.cpu));
  if (thread.engine != Engine::none) thread.ticked_user = micros_between(0, facts.ticked_user);
  if (facts.preempted != sampler::unknown_time && facts.preempted_before != sampler::unknown_time) {
    // Nothing reads this clock as a pause begins and ends, so it is shared out as the CPU time was.
    const double share = all_cpu == 0 ? 1 : static_cast<double>(thread.cpu) / static_cast<double>(all_cpu);
    const auto all_preempted =
        static_cast<double>(micros_between(facts.preempted_before + facts.yielded, facts.preempted));
    thread.preempted =
        std::min(thread.elapsed() - thread.cpu, static_cast<profile::Micros>(share * all_preempted));
  }
  if (is_set(facts.sees_switches)) {
    thread.migrations = facts.migrations;
    thread.max_same_cpu = micros_between(0, facts.max_same_cpu);
    thread.max_between_switches = micros_between(0, facts.max_between_switches);
  }
  if (thread.engine != Engine::none) {
    add_cpu_use(thread.cpus, facts.last_cpu, micros_between(facts.cpu_at_last_move, facts.cpu));
  }
}

void add_cpu_use(profile::Table<profile::CpuUse>& cpus, std::uint32_t cpu, profile::Micros time) {
  if (cpu >= sizeof sampler::ThreadFacts::affinity * 8) return;
  auto use = std::ranges::lower_bound(cpus, cpu, {}, &profile::CpuUse::cpu);
  if (use == cpus.end() || use->cpu != cpu) use = cpus.insert(use, {cpu, 0});
  use->time += time;
}

}  // namespace ov::collector
