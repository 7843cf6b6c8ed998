#include "analysis/model/mpi.h"

namespace ov::analysis {

void Messages::coarsen(std::uint32_t block) {
  if (block <= ranks_per_block) return;
  ranks_per_block = block;
  for (RankPair& pair : pairs) {
    pair.from -= pair.from % block;
    pair.to -= pair.to % block;
  }
  combine(pairs);
  ordered = pairs.size();
}

void Messages::compact() {
  combine(pairs, ordered);
  ordered = pairs.size();
  while (pairs.size() > most_pairs) coarsen(2 * ranks_per_block);
}

void Messages::add(std::uint32_t sender, const profile::Table<profile::MpiMessages>& sent) {
  const std::uint32_t first_of_block = ~(ranks_per_block - 1);
  const std::size_t earlier = pairs.size();
  for (const profile::MpiMessages& row : sent) {
    totals.count += row.count;
    totals.bytes += row.bytes;
    totals.count_on_host += row.is_on_host ? row.count : 0;
    totals.bytes_on_host += row.is_on_host ? row.bytes : 0;
    const RankPair pair{sender & first_of_block, row.to & first_of_block, row.count, row.bytes};
    if (row.to == none) {
      totals.count_to_other_launches += row.count;
    } else if (pairs.size() > earlier && pairs.back().to == pair.to) {
      pairs.back().add(pair);
    } else if (row.count > 0) {
      pairs.push_back(pair);
    }
  }
  if (pairs.size() > 2 * most_pairs) compact();
}

void Messages::merge(Messages other) {
  totals.count += other.totals.count;
  totals.bytes += other.totals.bytes;
  totals.count_on_host += other.totals.count_on_host;
  totals.bytes_on_host += other.totals.bytes_on_host;
  totals.count_to_other_launches += other.totals.count_to_other_launches;
  coarsen(other.ranks_per_block);
  other.coarsen(ranks_per_block);
  pairs.insert(pairs.end(), other.pairs.begin(), other.pairs.end());
  compact();
}

}  // namespace ov::analysis
