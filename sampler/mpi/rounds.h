// Divides a thread's time into rounds, so that the analysis can tell who was late.
//
// A round is a stretch of the thread's own work, and the synchronising calls that follow close upon one
// another: its exchange. The rank that worked longest has the shortest exchange. So each sample is tied to
// the length of the exchange that followed it, by marks in the log, which the collector reads along with the
// samples. A mark is written only where there is a sample to be tied, so most calls write none.
#pragma once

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
    open_.node = 0;
    last_end_ = time;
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

  // After each call that synchronises with other ranks.
  void note_synchronising_call(Thread& thread, std::uint32_t node, Pattern pattern, Nanos start, Nanos end) {
    const Nanos gap = start - std::min(start, last_end_);
    last_end_ = end;
    if (open_.node != 0 && (gap <= short_gap || gap <= open_.allowed_gaps)) {
      if (gap > short_gap) open_.allowed_gaps -= gap;
      open_.exchange += gap + (end - start);
      return;
    }
    close(thread);
    ++number_;
    // Unpacking one halo before waiting for the next doesn't end an exchange.
    open_ = {
        .node = node, .pattern = pattern, .work = gap, .exchange = end - start, .allowed_gaps = gap / 16};
  }

  // Differs from one round to the next, and is never 0 while one is open.
  std::uint64_t number() const { return number_; }

  // Counts the open round. The work since its exchange is the next round's.
  void close(Thread& thread);

 private:
  struct Round {
    std::uint32_t node;  // The first call of the exchange. 0 if no round is open.
    Pattern pattern;
    Nanos work, exchange, allowed_gaps;
  };

  bool has_new_records(const Thread& thread) const {
    return thread.slot->head.load(std::memory_order_relaxed) != log_head_;
  }
  void mark(Thread& thread, const RoundRecord& record);

  Round open_;
  std::uint64_t number_;
  Nanos last_end_;
  std::uint64_t log_head_;
  bool open_round_has_samples_, next_round_has_samples_;
  OwnRows<RoundCounts> rows_;
};

}  // namespace ov::sampler::mpi
