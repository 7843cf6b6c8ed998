// Divides a thread's time into rounds, so that the analysis can tell who was late.
//
// A round is a stretch of the thread's own work, and the synchronising calls that follow close upon one
// another: its exchange. The rank that worked longest has the shortest exchange. So each sample is tied to
// the length of the exchange that followed it, by marks in the log, which the collector reads along with the
// samples. A mark is written only where there is a sample to be tied, so most calls write none.
//
// A wait for a CPU is part of a round's length, but is no work: it neither ends an exchange nor prolongs one.
#pragma once

#include <utility>

#include "sampler/mpi/rows.h"
#include "sampler/thread.h"

namespace ov::sampler::mpi {

// Calls with less time than this between them are back to back.
inline constexpr Nanos short_gap = 10'000;

// Starts as zeroed memory.
class Rounds {
 public:
  // Forgets the open round, and begins the work of the next.
  void restart(Nanos time) {
    open_.node = last_node_ = 0;
    last_end_ = time;
    cpu_wait_in_gap_ = 0;
  }

  // Around every call. Samples are the round's work, unless they were taken in a call that waited.
  void before_call(Thread& thread) {
    if (has_new_records(thread)) [[unlikely]]
      mark(thread, {.mark = RoundRecord::Mark::work});
  }
  void after_waiting_call(Thread& thread) {
    if (has_new_records(thread)) [[unlikely]]
      mark(thread, {.mark = RoundRecord::Mark::waiting});
  }

  // For the time outside synchronising calls.
  void note_cpu_wait(Nanos time) { cpu_wait_in_gap_ += time; }

  // After each call that synchronises with other ranks. `cpu_wait` is what may have delayed its return.
  void note_synchronising_call(Thread& thread, std::uint32_t node, Pattern pattern, Nanos start, Nanos end,
                               Nanos cpu_wait) {
    const Nanos gap = start - std::min(start, last_end_);
    Nanos work = gap;
    if (cpu_wait_in_gap_ != 0) [[unlikely]] {
      cpu_wait += cpu_wait_in_gap_;
      work -= std::min(work, std::exchange(cpu_wait_in_gap_, 0) + cost_of_switch);
    }
    last_end_ = end;
    const std::uint32_t start_node = std::exchange(last_node_, node);
    if (open_.node != 0 && (work <= short_gap || work <= open_.allowed_gaps)) {
      if (work > short_gap) open_.allowed_gaps -= work;
      open_.exchange += gap + (end - start);
      open_.cpu_wait += cpu_wait;
      return;
    }
    close(thread);
    work_done_ += std::max<Nanos>(work, 1);
    // Unpacking one halo before waiting for the next doesn't end an exchange.
    open_ = {.node = node,
             .start_node = start_node,
             .pattern = pattern,
             .work = gap,
             .exchange = end - start,
             .cpu_wait = cpu_wait,
             .allowed_gaps = work / 16};
  }

  // The work of all rounds so far, the open one included, less the waits for a CPU.
  Nanos work_done() const { return work_done_; }

  // Counts the open round. The work since its exchange is the next round's.
  void close(Thread& thread);

 private:
  // The CPU time that a thread spends on losing its CPU, and on filling the caches again.
  static constexpr Nanos cost_of_switch = 30'000;

  struct Round {
    std::uint32_t node;  // The first call of the exchange. 0 if no round is open.
    std::uint32_t start_node;
    Pattern pattern;
    Nanos work, exchange, cpu_wait, allowed_gaps;
  };

  bool has_new_records(const Thread& thread) const {
    return thread.slot->head.load(std::memory_order_relaxed) != log_head_;
  }
  void mark(Thread& thread, const RoundRecord& record);

  Round open_;
  Nanos work_done_;
  std::uint32_t last_node_;
  Nanos last_end_, cpu_wait_in_gap_;
  std::uint64_t log_head_;
  bool open_round_has_samples_, next_round_has_samples_;
  OwnRows<RoundCounts> rows_;
};

}  // namespace ov::sampler::mpi
