#include "sampler/switches.h"

namespace ov::sampler {
namespace {

void raise_to_span(Nanos& maximum, Nanos start, Nanos end) {
  if (start < end) maximum = std::max(maximum, end - start);
}

}  // namespace

std::uint32_t current_cpu() {
  std::uint32_t cpu = 0;
  system_call(SYS_getcpu, &cpu, 0, 0);
  return cpu;
}

bool Switches::open(Nanos clock_offset, std::atomic<long>& budget) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.context_switch = 1;
  attributes.sample_id_all = 1;
  attributes.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  if (!event_.open(attributes, 0, 1, budget)) return false;
  clock_offset_ = clock_offset;
  mark_at_update_ = unknown_time;
  cpu_ = current_cpu();
  on_cpu_since_ = running_since_ = now();
  return true;
}

void Switches::update(ThreadFacts& facts, Nanos time) {
  bool off_cpu = false;
  mark_at_update_ = mark();
  event_.drain([&](const perf_event_header& header, const std::uint64_t* words) {
    if (header.type != PERF_RECORD_SWITCH) {
      running_since_ = unknown_time;
      is_preempted_ = false;
      return;
    }
    const Nanos moment = words[0] + clock_offset_;
    const auto cpu = static_cast<std::uint32_t>(words[1]);
    if (cpu != cpu_) {
      ++facts.migrations;
      cpu_ = cpu;
      on_cpu_since_ = moment;
    }
    off_cpu = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
    if (is_preempted_ && !off_cpu) preempted_ += last_preemption_ = moment - std::min(moment, preempted_at_);
    is_preempted_ = off_cpu && (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
    if (is_preempted_) preempted_at_ = moment;
    if (off_cpu) raise_to_span(facts.max_between_switches, running_since_, moment);
    raise_to_span(facts.max_same_cpu, on_cpu_since_, moment);
    running_since_ = off_cpu ? unknown_time : moment;
  });
  if (off_cpu) return;
  raise_to_span(facts.max_between_switches, running_since_, time);
  raise_to_span(facts.max_same_cpu, on_cpu_since_, time);
}

}  // namespace ov::sampler
