#include <fmt/format.h>

#include <algorithm>

#include "report/strings.h"
#include "report/views/mpi/tables.h"

namespace ov::report {

Table messages_table(const analysis::Model& model, std::size_t most_rows) {
  using analysis::RankPair;
  const std::optional<analysis::Messages>& messages = model.mpi.messages;
  std::vector<const RankPair*> pairs;
  for (std::size_t i = 0; messages && i < messages->pairs.size(); ++i) pairs.push_back(&messages->pairs[i]);
  TableOf<const RankPair*> table("messages", "Point-to-point messages");
  if (pairs.size() > most_rows) {
    std::ranges::stable_sort(pairs, std::greater(), [](const RankPair* pair) { return pair->bytes; });
    table.notes.push_back(
        fmt::format("These are the {} pairs with most bytes, of {}. --view messages --limit 0 shows all.",
                    most_rows, with_commas(pairs.size())));
    pairs.resize(most_rows);
  }
  for (const RankPair* pair : pairs) table.add_row(pair);
  table.add_column({"from", "From", Unit::id, "The sender's rank in MPI_COMM_WORLD.", Show::always},
                   &RankPair::from);
  table.add_column({"to", "To", Unit::id, "The receiver's rank in MPI_COMM_WORLD.", Show::always},
                   &RankPair::to);
  table.add_column({"count", "Messages", Unit::count, "How many were sent.", Show::always}, &RankPair::count);
  table.add_column({"bytes", "Size", Unit::bytes, "Of all of them together.", Show::always},
                   &RankPair::bytes);
  if (!messages) {
    table.notes.emplace_back("Unknown, since MPI's messages were not counted.");
  } else if (pairs.empty()) {
    table.notes.emplace_back("No point-to-point message was sent.");
  } else if (messages->ranks_per_block > 1) {
    table.notes.push_back(
        fmt::format("There are too many pairs, so each row is of two blocks of {} ranks, named by their "
                    "first. --rank and --host show single ranks.",
                    messages->ranks_per_block));
  }
  return table;
}

Table message_totals_table(const analysis::Model& model) {
  const std::optional<analysis::Messages>& messages = model.mpi.messages;
  const analysis::MessageTotals totals = messages ? messages->totals : analysis::MessageTotals{};
  const auto known = [&](Value value) { return messages ? std::move(value) : Value(); };
  const auto share = [](std::uint64_t part, std::uint64_t whole) {
    return whole > 0 ? Value(analysis::percent(part, whole)) : Value();
  };
  Record table("message_totals", "All point-to-point messages");
  table.add({"count", "Messages", Unit::count, "Sent by the ranks in these figures."}, known(totals.count));
  table.add({"bytes", "Size", Unit::bytes, "Of all of them together."}, known(totals.bytes));
  table.add({"on_host_count_pct", "Messages Within a Host", Unit::percent,
             "The share that went to a rank on the sender's host."},
            share(totals.count_on_host, totals.count));
  table.add({"on_host_bytes_pct", "Bytes Within a Host", Unit::percent, "The same share, by bytes."},
            share(totals.bytes_on_host, totals.bytes));
  table.add({"to_other_launches", "To Other Launches", Unit::count,
             "Messages to spawned or connected processes, which are in no pair.",
             totals.count_to_other_launches > 0 ? Show::if_room : Show::on_request},
            known(totals.count_to_other_launches));
  table.add({"ranks_per_block", "Ranks in a Block", Unit::count,
             "How many ranks each end of a pair stands for.", Show::on_request},
            known(messages ? messages->ranks_per_block : 1));
  return table;
}

}  // namespace ov::report
