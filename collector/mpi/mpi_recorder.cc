#include "collector/mpi/mpi_recorder.h"

#include <cstring>
#include <set>

namespace ov::collector {
namespace {

using sampler::mpi::RowKind;

// Keeps a table from growing with the number of samples.
void append_round_work(profile::Table<profile::MpiRoundWork>& table, const profile::MpiRoundWork& row) {
  if (table.size() >= 1024 && table.size() == table.capacity()) {
    combine(table);
    table.reserve(2 * table.size());
  }
  table.push_back(row);
}

template <class Counts>
Counts counts_in(const void* row) {
  Counts counts;
  std::memcpy(&counts, row, sizeof counts);
  return counts;
}

// Turns each of these counters into its growth. False if one has fallen, or is beyond any real count.
template <class Counts, class... Members>
bool subtract_counters(Counts& counts, const Counts& before, Members... members) {
  return (((counts.*members -= before.*members) < std::uint64_t{1} << 60) && ...);
}

bool add_call_row(const void* row, const void* before, Contexts& contexts, const SharedView& view,
                  profile::MpiCounts& result) {
  using Counts = sampler::mpi::CallCounts;
  Counts counts = counts_in<Counts>(row);
  const std::uint32_t context = contexts.of_node(counts.node, view);
  if (context == profile::none ||
      !subtract_counters(counts, counts_in<Counts>(before), &Counts::calls, &Counts::nanos,
                         &Counts::bytes_sent, &Counts::bytes_received, &Counts::load_bytes,
                         &Counts::back_to_back)) {
    return false;
  }
  result.calls.push_back({context, counts.call_class, counts.calls, counts.nanos, counts.bytes_sent,
                          counts.bytes_received, counts.load_bytes, counts.back_to_back});
  return true;
}

bool add_message_row(const void* row, const void* before, profile::MpiCounts& result) {
  using Counts = sampler::mpi::MessageCounts;
  Counts counts = counts_in<Counts>(row);
  if (!subtract_counters(counts, counts_in<Counts>(before), &Counts::count, &Counts::bytes)) return false;
  result.messages.push_back({.to = counts.world_rank < 0 ? profile::none : counts.world_rank,
                             .count = counts.count,
                             .bytes = counts.bytes});
  return true;
}

bool add_round_row(const void* row, const void* before, Contexts& contexts, const SharedView& view,
                   profile::MpiCounts& result) {
  using Counts = sampler::mpi::RoundCounts;
  Counts counts = counts_in<Counts>(row);
  const std::uint32_t context = contexts.of_node(counts.node, view);
  const std::uint32_t start_context = contexts.of_node(counts.start_node, view);
  if (context == profile::none || start_context == profile::none ||
      !subtract_counters(counts, counts_in<Counts>(before), &Counts::count, &Counts::work, &Counts::exchange,
                         &Counts::exchange_squares, &Counts::work_times_exchange,
                         &Counts::cpu_wait_squares)) {
    return false;
  }
  result.rounds.push_back({context, counts.length_class, counts.pattern, counts.count, counts.work,
                           counts.exchange, counts.exchange_squares, counts.work_times_exchange,
                           counts.least_exchange, start_context, counts.cpu_wait_squares});
  return true;
}

// By world and rank.
std::set<std::pair<std::uint64_t, std::uint32_t>>& ranks_on_host() {
  static std::set<std::pair<std::uint64_t, std::uint32_t>> ranks;
  return ranks;
}

}  // namespace

void RoundSamples::add(std::uint32_t context, profile::Micros time) {
  append_round_work(unmarked, {.context = context, .time = time});
}

bool MpiRecorder::take_mark(const sampler::RoundRecord& record, RoundSamples& samples, Contexts& contexts,
                            const SharedView& view) {
  using Mark = sampler::RoundRecord::Mark;
  if (record.mark == Mark::work) {
    for (const profile::MpiRoundWork& sample : samples.unmarked)
      append_round_work(samples.next_round, sample);
  }
  if (record.mark == Mark::work || record.mark == Mark::waiting) {
    samples.unmarked.clear();
    return true;
  }
  const std::uint32_t round_context = contexts.of_node(record.node, view);
  const std::uint32_t start_context = contexts.of_node(record.start_node, view);
  if (record.mark != Mark::round_end || round_context == profile::none || start_context == profile::none)
    return false;
  for (const profile::MpiRoundWork& sample : samples.open_round) {
    if (round_context == 0) break;
    append_round_work(round_work_, {round_context, record.length_class, sample.context, sample.time,
                                    sample.time * record.exchange, start_context});
  }
  std::swap(samples.open_round, samples.next_round);
  samples.next_round.clear();
  return true;
}

profile::MpiCounts MpiRecorder::take(Contexts& contexts, const SharedView& view, std::uint64_t& damaged) {
  const sampler::Header& header = view.header();
  profile::MpiCounts result{.is_linked_in = header.has_linked_mpi != 0,
                            .round_work = std::exchange(round_work_, {})};
  const auto* const rows = reinterpret_cast<const sampler::mpi::Row*>(reinterpret_cast<const char*>(&header) +
                                                                      view.geometry().mpi_rows_offset());
  const std::size_t used =
      view.is_intact() ? std::min(header.mpi_rows_used.load(), view.geometry().mpi_rows) : 0;
  taken_.resize(std::max(taken_.size(), used));
  for (std::size_t index = 0; index < used; ++index) {
    const RowKind kind = rows[index].kind.load(std::memory_order_acquire);
    const auto row = counts_in<RowCopy>(&rows[index]);
    RowCopy& before = taken_[index];
    if (kind == RowKind::unused || row == before) continue;
    const bool makes_sense =
        kind == RowKind::calls ? add_call_row(&row, &before, contexts, view, result)
        : kind == RowKind::messages
            ? add_message_row(&row, &before, result)
            : kind == RowKind::rounds && add_round_row(&row, &before, contexts, view, result);
    damaged += makes_sense ? 0 : 1;
    before = row;
  }
  combine(result.calls);
  combine(result.messages);
  combine(result.rounds);
  combine(result.round_work);
  return result;
}

void note_rank_on_host(const profile::Identity& identity) {
  if (identity.rank) ranks_on_host().emplace(identity.world, *identity.rank);
}

void mark_messages_on_host(const profile::Identity& sender, profile::Table<profile::MpiMessages>& messages) {
  for (profile::MpiMessages& row : messages)
    row.is_on_host = ranks_on_host().contains({sender.world, row.to});
}

}  // namespace ov::collector
