// The part of the page's data that comes from MPI's counted messages.
#include "report/html/parts.h"
#include "report/views/mpi/tables.h"

namespace ov::report::html {
namespace {

// More blocks than this would be too small to see, or to point at.
constexpr std::uint32_t most_matrix_blocks = 128;
constexpr std::size_t most_pair_rows = 1000;

void write_message_matrix(JsonWriter& json, const analysis::Model& model) {
  using analysis::RankPair;
  analysis::Messages messages = model.mpi.messages.value_or(analysis::Messages{});
  std::uint32_t ranks = 0;
  for (const analysis::World& world : model.worlds) ranks = std::max(ranks, world.size.value_or(0));
  for (const RankPair& pair : messages.pairs) ranks = std::max({ranks, pair.from + 1, pair.to + 1});
  std::uint32_t block = 1;
  while (std::uint64_t{block} * most_matrix_blocks < ranks) block *= 2;
  messages.coarsen(block);

  json.key("matrix").begin_object();
  json.key("ranks").value(ranks);
  json.key("block").value(messages.ranks_per_block);
  write_array(json, "senders", messages.pairs, &RankPair::from);
  write_array(json, "receivers", messages.pairs, &RankPair::to);
  write_array(json, "counts", messages.pairs, &RankPair::count);
  write_array(json, "bytes", messages.pairs, &RankPair::bytes);
  json.end();
}

}  // namespace

void write_messages(JsonWriter& json, const analysis::Model& model) {
  write_message_matrix(json, model);
  write_table(json, "messages", messages_table(model, most_pair_rows));
  write_table(json, "message_totals", message_totals_table(model));
  write_table(json, "delays", delays_table(model, true));
}

}  // namespace ov::report::html
