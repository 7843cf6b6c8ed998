// Counts and times one thread's MPI calls. It knows nothing of their arguments: the wrappers work out what a
// call moved, and pass that in.
#pragma once

#include "sampler/calls/call_sites.h"
#include "sampler/mpi/call_clock.h"
#include "sampler/mpi/cpu_wait.h"
#include "sampler/mpi/rounds.h"

namespace ov::sampler::mpi {

// What one call did.
struct Traffic {
  Pattern pattern = Pattern::local;
  bool is_sized = true;
  bool is_send = false;  // A blocking send, which needs no answer.
  bool completes =
      false;  // A wait or a successful test. Its load is that of the operations posted before it.
  std::uint32_t group = 0;
  std::uint32_t messages = 1;
  std::uint64_t size = 0;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;  // Only where it is known exactly.
  std::uint64_t incoming = 0;  // The most that can arrive.
};

// Starts as zeroed memory. One thread after another can use it.
class CallCounter {
 public:
  struct Entry {
    std::uint32_t node;
    Nanos start;
  };

  [[gnu::always_inline]] Entry enter(Thread& thread, const Caller& caller) {
    if (owner_ != thread.slot->facts.serial + 1) [[unlikely]]
      begin_thread(thread);
    rounds_.before_call(thread);
    const CallSites::Lookup site = sites_.find(thread, caller);
    const std::uint32_t node =
        site.is_known ? site.node
                      : sites_.learn(thread, caller, site.key, has_room_for_paths(thread.process->segment));
    const Nanos start = call_clock.now();
    if (const Nanos waited = cpu_wait_.in_span(thread, last_end_, start).total) [[unlikely]]
      rounds_.note_cpu_wait(waited);
    return {node, start};
  }

  // Its pattern is the one that the operation's completion will have.
  void note_posted(const Traffic& posted) {
    if (batch_.is_completing) batch_ = {};
    batch_.messages += posted.messages;
    batch_.sent += posted.sent;
    batch_.incoming += posted.incoming;
    batch_.group = std::max(batch_.group, posted.group);
    batch_.pattern = std::max(batch_.pattern, posted.pattern);
  }

  void count_message(Thread& thread, std::int32_t world_rank, std::uint64_t bytes) {
    if (is_paused_) return;
    const auto make = [&] { return MessageCounts{.world_rank = world_rank}; };
    const std::uint64_t key = std::uint64_t{1} << 32 | static_cast<std::uint32_t>(world_rank);
    if (MessageCounts* const counts = messages_.find(thread.process->segment, key, make)) {
      ++counts->count;
      counts->bytes += bytes;
    }
  }

  // Call this first when the MPI function has returned. Returns the time.
  [[gnu::always_inline]] Nanos stop_clock(Thread& thread, const Entry& entry) {
    const Nanos end = std::max(call_clock.now(), entry.start);
    is_paused_ = thread.process->segment.header().pauses.covers(end);
    return end;
  }

  bool follows_closely(const Entry& entry) const { return entry.start - last_end_ <= short_gap; }

  [[gnu::always_inline]] void leave(Thread& thread, const Entry& entry, Nanos end, const Traffic& traffic) {
    const Nanos duration = end - entry.start;
    const bool is_back_to_back = follows_closely(entry);
    last_end_ = end;
    const CpuWait::Span cpu_wait = cpu_wait_.in_span(thread, entry.start, end);
    if (is_paused_) [[unlikely]] {
      note_pass(thread, entry.node, traffic.pattern, end);
      return rounds_.restart(end);
    }

    const Load moved = load_of(traffic);
    const std::uint64_t load = moved.bytes;
    const CallClass call_class{.size = ov::mpi::class_of(traffic.size),
                               .load = ov::mpi::class_of(load),
                               .batch = ov::mpi::class_of(moved.messages),
                               .group = ov::mpi::class_of(moved.group),
                               .duration = ov::mpi::class_of(duration >> 10),
                               .pattern = moved.pattern,
                               .is_sized = traffic.is_sized};
    const auto make = [&] { return CallCounts{.call_class = call_class, .node = entry.node}; };
    const std::uint64_t key = (std::uint64_t{entry.node} + 1) << 32 | call_class.bits();
    if (CallCounts* const counts = calls_.find(thread.process->segment, key, make)) {
      ++counts->calls;
      counts->nanos += duration;
      counts->bytes_sent += traffic.sent;
      counts->bytes_received += traffic.received;
      counts->load_bytes += load;
      counts->back_to_back += is_back_to_back;
    }

    if (synchronises(moved.pattern, traffic.is_send, duration, is_polling_ && is_back_to_back)) {
      rounds_.after_waiting_call(thread);
      rounds_.note_synchronising_call(thread, entry.node, moved.pattern, entry.start, end, cpu_wait.last);
      note_pass(thread, entry.node, traffic.pattern, end);
    } else if (cpu_wait.total != 0) [[unlikely]] {
      rounds_.note_cpu_wait(cpu_wait.total);
    }
    is_polling_ = moved.pattern == Pattern::failed_poll;
  }

  // As the thread shuts MPI down.
  void finish(Thread& thread) {
    rounds_.before_call(thread);
    rounds_.close(thread);
  }

 private:
  // The operations posted since the last wait. A wait drives them all, whichever of them it names.
  struct Batch {
    std::uint64_t sent, incoming;
    std::uint32_t messages, group;
    Pattern pattern;
    bool is_completing;
  };

  // With the table of rows nearly full, new call paths share one row, so that each call's total stays exact.
  static bool has_room_for_paths(const Segment& segment) {
    return segment.header().mpi_rows_used.load(std::memory_order_relaxed) <
           segment.geometry().mpi_rows / 4 * 3;
  }

  void begin_thread(Thread& thread) {
    rounds_.restart(std::max<Nanos>(thread.slot->facts.start, thread.process->segment.header().mpi_init));
    batch_ = {};
    owner_ = thread.slot->facts.serial + 1;
  }

  // A loop over neighbours makes the same point-to-point call several times in one exchange. That is one
  // pass. Unpacking a halo with cold caches can take long enough to begin a round, so a new pass also needs a
  // fair part of the usual work between two.
  [[gnu::always_inline]] bool is_new_pass(StepRow& steps) const {
    const Nanos work = rounds_.work_done() - steps.work_at_last_pass, usual = steps.usual_work;
    if (work <= usual / 8) return false;
    steps.work_at_last_pass = rounds_.work_done();
    steps.usual_work = std::clamp(work, usual / 2, 2 * usual + 16 * short_gap);
    return true;
  }

  [[gnu::always_inline]] void note_pass(Thread& thread, std::uint32_t node, Pattern pattern, Nanos end) {
    if (pattern != Pattern::collective && pattern != Pattern::point_to_point) return;
    const Segment& segment = thread.process->segment;
    StepRow* const steps = thread.steps.row_of(segment, StepRow::Anchor::mpi_call, node);
    if (steps == nullptr || (pattern != Pattern::collective && !is_new_pass(*steps))) return;
    StepTimers::pass(*steps, end, segment.header().pauses.total(end), thread.slot->facts.serial);
  }

  // What had to move before a call could return.
  struct Load {
    std::uint64_t bytes;
    std::uint32_t messages, group;
    Pattern pattern;
  };

  [[gnu::always_inline]] Load load_of(const Traffic& traffic) {
    if (traffic.completes) batch_.is_completing = true;
    if (!traffic.completes || batch_.messages == 0)
      return {std::max(traffic.sent, traffic.incoming), traffic.messages, traffic.group, traffic.pattern};
    return {std::max(batch_.sent, batch_.incoming), batch_.messages, batch_.group,
            traffic.pattern == Pattern::point_to_point ? batch_.pattern : traffic.pattern};
  }

  // Whether the call can end a round's work. One test between pieces of work doesn't, and nor does a quick
  // send that a wait will follow.
  bool synchronises(Pattern pattern, bool is_send, Nanos duration, bool follows_failed_poll) const {
    if (pattern == Pattern::failed_poll) return follows_failed_poll;
    if (is_send && batch_.messages > 0 && !batch_.is_completing) return duration > 2 * short_gap;
    return pattern == Pattern::point_to_point || pattern == Pattern::collective;
  }

  std::uint32_t owner_;  // The serial of the thread, plus 1.
  Nanos last_end_;
  bool is_paused_;
  bool is_polling_;  // The last call was a test that found nothing.
  Batch batch_;
  OwnRows<CallCounts> calls_;
  OwnRows<MessageCounts> messages_;
  CpuWait cpu_wait_;
  Rounds rounds_;
  CallSites sites_;  // Last, since most of it is never touched.
};

}  // namespace ov::sampler::mpi
