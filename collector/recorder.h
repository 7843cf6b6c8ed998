// Empties the logs of one process's threads, and gathers what they hold into checkpoints.
#pragma once

#include <map>
#include <set>

#include "collector/affinity.h"
#include "collector/contexts.h"
#include "collector/instances/instance_recorder.h"
#include "collector/io/io_recorder.h"
#include "collector/loops/register_store.h"
#include "collector/memory/memory_recorder.h"
#include "collector/mpi/mpi_recorder.h"
#include "collector/now/open_wait.h"
#include "collector/now/stack_ages.h"
#include "collector/procfs.h"
#include "collector/timeline/timeline_recorder.h"
#include "sampler/log.h"

namespace ov::collector {

class Recorder {
 public:
  Recorder(SharedView& view, const ProcessFolder& process, Nanos process_start, RegisterStore& registers)
      : view_(view),
        registers_(registers),
        start_(process_start),
        contexts_(view, process),
        instances_(view, process_start),
        memory_(process, process_start) {}

  void expect_events(std::size_t count) { event_count_ = count; }

  // Returns the share of the fullest log that was in use.
  double drain();

  // Brings the records of the running threads up to `time`. `process` is null once it can't be asked.
  // `thread_count` is the kernel's.
  void describe_threads(Nanos time, const ProcessFolder* process, std::uint64_t thread_count);

  // Moves the threads, contexts and timeline that changed into `checkpoint`.
  void take(profile::Process& checkpoint);
  // Call it before take(). Named regions that are still open count up to the end of `status`.
  void take_instances(profile::Process& checkpoint, const profile::Status& status);
  // Bounds the size of the timeline that all checkpoints so far add up to.
  void limit_timeline(profile::Timeline& total) { timeline_.limit(total, contexts_.representatives()); }

  // Null if no sample has come with registers.
  RegisterStore::Part* registers() const { return own_registers_.get(); }
  // Null unless that thread has the slot, as of the last drain.
  const StackAges* stack_ages(std::size_t slot, std::uint32_t serial) const {
    const bool is_there = slot < logs_.size() && logs_[slot].live && logs_[slot].live->serial == serial;
    return is_there ? &logs_[slot].live->stack_ages : nullptr;
  }
  // Named regions count too, since they are timed without samples.
  bool has_samples() const { return has_samples_ || !view_.named_region_rows().empty(); }
  MemoryRecorder& memory() { return memory_; }
  profile::Micros latest_end() const { return latest_end_; }
  const profile::Table<profile::Context>& untaken_contexts() const { return contexts_.untaken(); }
  std::size_t modules_named() const { return contexts_.modules_named(); }
  std::uint64_t damaged() const { return damaged_; }
  // The CPUs that the running threads may use.
  const CpuSet& cpus() const { return cpus_; }

 private:
  // A thread that has not ended.
  struct Live {
    std::uint32_t serial = 0;
    profile::Table<profile::CpuUse> cpus;
    sampler::ThreadFacts seen{.preempted = sampler::unknown_time};
    RoundSamples round_samples;
    StackAges stack_ages;
    OpenWait open_wait;
  };
  struct Log {
    sampler::LogReader reader;
    std::optional<Live> live;
  };
  struct Change {
    profile::Thread thread;
    bool is_described = false;
  };

  void take_record(const sampler::LoggedRecord& record, Log& log);
  // These return false for a record that makes no sense.
  bool take_thread_record(const sampler::LoggedRecord& record, Live& live);
  bool take_amount(const sampler::AmountRecord& entry, std::uint32_t time_ms, Live& live);
  void take_open_wait(Live& live, const sampler::Slot& slot, Nanos time, const ProcessFolder* process);
  bool take_registers(const sampler::RegisterRecord& record, std::uint32_t serial);
  static void take_time(const sampler::AmountRecord& entry, std::uint32_t context, profile::Thread& thread);
  void describe(const Live& live, const sampler::ThreadFacts& facts);
  void describe_running(Live& live, Nanos time, const ProcessFolder* process);
  void describe_unlogged_threads(Nanos time, const ProcessFolder& process,
                                 const std::set<std::uint32_t>& ended);

  SharedView& view_;
  RegisterStore& registers_;
  std::shared_ptr<RegisterStore::Part> own_registers_;
  const Nanos start_;
  profile::Micros age_ = 0;  // Of the process, when the clock was last read.
  std::size_t event_count_ = 0;
  profile::Micros latest_end_ = 0;
  Contexts contexts_;
  MpiRecorder mpi_;
  InstanceRecorder instances_;
  MemoryRecorder memory_;
  IoRecorder io_;
  std::vector<Log> logs_;
  std::map<std::uint32_t, Change> changes_;
  TimelineRecorder timeline_;
  std::map<std::uint32_t, std::optional<Live>> unlogged_threads_;
  std::uint32_t next_unlogged_serial_ = 1U << 31;
  std::set<std::uint32_t> ending_;  // Threads that have logged their end, and may not be gone yet.
  CpuSet cpus_;
  bool has_samples_ = false;
  std::uint64_t damaged_ = 0;
};

}  // namespace ov::collector
