// The columns of a picture of ranks by threads.
#pragma once

#include "analysis/model.h"

namespace ov::analysis {

// Workers come first: OpenMP threads under their numbers, and the others after those. Helpers follow, with
// the threads of a rank's wrapper scripts. So a column means the same in every rank.
struct ThreadColumns {
  std::vector<std::string> names;        // As Detail::columns.
  std::vector<std::uint32_t> of_thread;  // For each of Model::threads.
  std::size_t width = 1;                 // The most threads of one rank that share a column.
};

ThreadColumns lay_out_threads(const Model& model, std::size_t most_columns);

}  // namespace ov::analysis
