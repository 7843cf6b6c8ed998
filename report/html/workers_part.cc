// The page of the workers view.
#include <fmt/format.h>

#include <set>

#include "report/findings/summary.h"
#include "report/html/parts.h"
#include "report/strings.h"
#include "report/views/workers_tables.h"

namespace ov::report::html {
namespace {

constexpr std::size_t most_worker_rows = 4096;

// Keeps the first processes, and those that findings name.
void cut_worker_rows(TableOf<WorkerRow>& table, const analysis::Model& model, Omissions& omissions) {
  if (table.rows.size() <= most_worker_rows) return;
  std::set<std::uint32_t> named;
  for (const WordedFinding& finding : word_findings(model)) named.insert(finding.link.process);
  const std::size_t all = table.rows.size();
  keep_rows(table, [&](const Row& row) {
    const WorkerRow& item = table.item(row);
    return item.thread != nullptr && (row.index < most_worker_rows || named.contains(item.process->process));
  });
  table.notes.push_back(omissions.emplace_back(
      fmt::format("{}: {} of {} rows are here, among them those in findings. --view workers has them all.",
                  table.title, with_commas(table.rows.size()), with_commas(all))));
}

}  // namespace

void write_workers(JsonWriter& json, const analysis::Model& model, Omissions& omissions) {
  TableOf<WorkerRow> times = worker_times_table(model);
  cut_worker_rows(times, model, omissions);
  times.add_column(link_column("thread"), [&model](const WorkerRow& row) {
    return row.thread == nullptr ? -1 : row.thread - model.workers.threads.data();
  });
  TableOf<KernelEntryRow> entries = kernel_entries_table(model);
  entries.add_column(link_column("list"), &KernelEntryRow::column);
  entries.add_column(link_column("function"), [&model](const KernelEntryRow& row) {
    return function_with_row(model, row.entry == nullptr ? analysis::none : row.entry->location.function);
  });
  write_table(json, "parts", time_parts_table(model));
  write_table(json, "times", times);
  write_table(json, "entries", entries);
  write_table(json, "crowded", crowded_cpus_table(model));
}

}  // namespace ov::report::html
