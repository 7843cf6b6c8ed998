#include "analysis/metrics/thread_columns.h"

#include <fmt/format.h>

#include <algorithm>

namespace ov::analysis {
namespace {

// Numbers of workers, and of helpers.
using ThreadCounts = std::array<std::size_t, 2>;

struct ThreadPosition {
  bool is_helper = false;
  std::size_t number = 0;
};

std::vector<ThreadPosition> position_threads(const Model& model, ThreadCounts& most) {
  std::vector<ThreadPosition> positions(model.threads.size());
  std::vector<ThreadCounts> used(model.processes.size());  // By rank, or process outside any.
  for (const Process& process : model.processes) {
    const std::size_t leader = process.under == none ? &process - model.processes.data() : process.under;
    // A child that does a real share of its rank's work has workers, unlike a script.
    const bool may_work =
        process.under == none || 20 * process.activity.time >= model.processes[leader].activity.time;
    for (std::uint32_t i = process.threads.first; i < process.threads.first + process.threads.count; ++i) {
      const Thread& thread = model.threads[i];
      const bool is_helper = !thread.worker || !may_work;
      std::size_t& next = used[leader][is_helper ? 1 : 0];
      const bool is_numbered = !is_helper && process.under == none && thread.omp_thread;
      positions[i] = {is_helper, is_numbered ? thread.omp_thread.value_or(0) : next};
      next = std::max(next, positions[i].number + 1);
      most[is_helper ? 1 : 0] = std::max(most[is_helper ? 1 : 0], next);
    }
  }
  return positions;
}

}  // namespace

ThreadColumns lay_out_threads(const Model& model, std::size_t most_columns) {
  ThreadCounts most{};
  const std::vector<ThreadPosition> positions = position_threads(model, most);
  ThreadColumns columns{.width = std::max<std::size_t>(1, (most[0] + most[1]) / most_columns)};
  const auto columns_for = [&](std::size_t threads) { return (threads + columns.width - 1) / columns.width; };
  while (columns_for(most[0]) + columns_for(most[1]) > most_columns) ++columns.width;
  for (const std::size_t kind : {0, 1}) {
    for (std::size_t first = 0; first < most[kind]; first += columns.width) {
      const std::size_t last = std::min(first + columns.width, most[kind]) - 1;
      columns.names.push_back((kind == 1 ? "h" : "") +
                              (first == last ? std::to_string(first) : fmt::format("{}-{}", first, last)));
    }
  }
  for (const ThreadPosition& position : positions)
    columns.of_thread.push_back((position.is_helper ? columns_for(most[0]) : 0) +
                                position.number / columns.width);
  return columns;
}

}  // namespace ov::analysis
