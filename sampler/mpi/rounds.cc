#include "sampler/mpi/rounds.h"

#include <utility>

namespace ov::sampler::mpi {

void Rounds::mark(Thread& thread, const RoundRecord& record) {
  const SignalsBlocked blocked;
  thread.append(record, now());
  log_head_ = thread.slot->head.load(std::memory_order_relaxed);
  if (record.mark == RoundRecord::Mark::work) next_round_has_samples_ = true;
}

void Rounds::close(Thread& thread) {
  const Round round = std::exchange(open_, {});
  RoundRecord record{.mark = RoundRecord::Mark::round_end};
  const std::uint8_t length_class = ov::mpi::round_class_of(round.work + round.exchange);
  const auto make = [&] {
    return RoundCounts{.pattern = round.pattern,
                       .length_class = length_class,
                       .node = round.node,
                       .start_node = round.start_node,
                       .least_exchange = ov::mpi::longest_round_in_units};
  };
  const std::uint64_t key = (std::uint64_t{round.start_node} << 26 | round.node) << 12 |
                            static_cast<int>(round.pattern) << 8 | length_class;
  if (RoundCounts* const counts =
          round.node != 0 ? rows_.find(thread.process->segment, key, make) : nullptr) {
    const std::uint64_t work = round.work / ov::mpi::round_unit(length_class);
    const std::uint64_t exchange = round.exchange / ov::mpi::round_unit(length_class);
    const std::uint64_t cpu_wait =
        std::min(round.cpu_wait / ov::mpi::round_unit(length_class), work + exchange);
    ++counts->count;
    counts->work += work;
    counts->exchange += exchange;
    counts->exchange_squares += exchange * exchange;
    counts->work_times_exchange += work * exchange;
    counts->cpu_wait_squares += cpu_wait * cpu_wait;
    counts->least_exchange = std::min<std::uint64_t>(counts->least_exchange, exchange);
    record.node = round.node;
    record.start_node = round.start_node;
    record.length_class = length_class;
    record.exchange = exchange;
  }
  if (open_round_has_samples_ || next_round_has_samples_) mark(thread, record);
  open_round_has_samples_ = std::exchange(next_round_has_samples_, false);
}

}  // namespace ov::sampler::mpi
