#include "report/findings/summary.h"

#include <fmt/format.h>

#include <numeric>

#include "report/findings/wording.h"
#include "report/memory/memory_tables.h"
#include "report/views/cells.h"

namespace ov::report {
namespace {

using analysis::Bound;
using analysis::Model;

// By TimePart.
constexpr std::array<std::string_view, analysis::time_part_count> part_activities{
    "computing",
    "waiting on MPI",
    "waiting for other threads",
    "in I/O",
    "in the kernel",
    "waiting for a CPU",
    "asleep",
    "blocked while another process computes",
    "starting and ending processes",
    "on a CPU with no known call path",
    "blocked in an unknown call"};

// By Bound, up to `process_start`.
constexpr std::array<std::string_view, 9> bound_phrases{
    "is compute-bound",    "is bound by waiting in MPI",      "is bound by idle threads",
    "is I/O-bound",        "is bound by the kernel",          "is short of CPUs",
    "is held up by sleep", "is bound by its busiest process", "is bound by starting processes"};

// "70% of their time computing, 20% in I/O and 10% asleep".
std::string parts_text(const analysis::Workers& workers) {
  constexpr double least_pct = 5;
  std::array<std::size_t, analysis::time_part_count> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t part) { return workers.parts_pct[part]; });
  Words parts;
  for (const std::size_t part : order) {
    if (workers.parts_pct[part] < least_pct) break;
    parts.push_back(fmt::format("{:.0f}% {}{}", workers.parts_pct[part],
                                parts.empty() ? "of their time " : "", part_activities[part]));
  }
  const std::string last = parts.back();
  parts.pop_back();
  return fmt::format("{}{}{}", fmt::join(parts, ", "), parts.empty() ? "" : " and ", last);
}

std::string bound_text(const Model& model) {
  using analysis::duration_text;
  const analysis::Verdict& verdict = model.verdict;
  const analysis::Run& run = model.run;
  if (model.excerpt) {
    return fmt::format(
        "This part of the run has {}. The verdict, findings and efficiency are known only for "
        "the whole run.",
        model.total > 0 ? duration_text(model.total) + " of thread time" : "no samples");
  }
  if (model.now.stall)
    return "This run has stopped making progress, so its other figures mostly measure waiting.";
  if (verdict.bound == Bound::startup) {
    const auto& slowest = std::ranges::max(model.workers.processes, {}, &analysis::ProcessTime::startup);
    return fmt::format(
        "This run is bound by its start-up: {} pass before MPI_Init returns, and {} from there to "
        "MPI_Finalize.",
        duration_text(slowest.startup.value_or(0)), duration_text(run.window));
  }
  if (model.processes.empty()) return "No process left any samples, so what bounds this run is unknown.";
  if (verdict.too_short) return "This run is too short to tell what bounds it.";
  std::string text =
      fmt::format("{}: its workers spend {}.",
                  verdict.bound == Bound::unknown
                      ? "What bounds this run is unknown"
                      : fmt::format("This run {}", bound_phrases[static_cast<std::size_t>(verdict.bound)]),
                  parts_text(model.workers));
  if (verdict.window_is_short) {
    text += fmt::format(" That covers only {} of the run's {}: the rest is {}.", duration_text(run.window),
                        duration_text(run.wall),
                        run.ranks > 0 ? "before MPI_Init returns or after MPI_Finalize"
                                      : "in processes that use little CPU time, or were not sampled");
  }
  return text;
}

}  // namespace

std::string verdict_text(const Model& model) {
  const std::string death = out_of_memory_text(model);
  return death + (death.empty() ? "" : " ") + bound_text(model);
}

std::vector<WordedFinding> word_findings(const Model& model) {
  std::vector<WordedFinding> worded;
  for (const analysis::Finding& finding : model.verdict.findings) {
    const Wording words =
        std::visit([&](const auto& found) { return word(model, found); }, finding.evidence->kind);
    worded.push_back({&finding, words.title, words.evidence, words.advice, words.link, words.function});
  }
  return worded;
}

Table verdict_table(const Model& model) {
  Record table("verdict", "Verdict");
  table.add({"bound", "Bound By", Unit::text, "What bounds this run, in one word."},
            analysis::bound_names[static_cast<std::size_t>(model.verdict.bound)]);
  table.add({"text", "Verdict", Unit::text, "What bounds this run."}, verdict_text(model));
  return table;
}

TableOf<WordedFinding> findings_table(const Model& model) {
  using analysis::Saving;
  TableOf<WordedFinding> table("findings", "Findings");
  for (WordedFinding& finding : word_findings(model)) table.add_row(std::move(finding));
  const auto of_saving = [](auto get) {
    return [get](const WordedFinding& row) {
      return row.finding->saving ? Value(get(*row.finding->saving)) : Value();
    };
  };
  table.add_column({"id", "Kind", Unit::text, "A fixed name for this kind of finding.", Show::on_request},
                   [](const WordedFinding& row) { return row.finding->id; });
  table.add_column({"title", "Finding", Unit::text, "What was found.", Show::always}, &WordedFinding::title);
  table.add_column({"saving_s", "Could Save", Unit::seconds, "The wall time that fixing it could save."},
                   of_saving([](const Saving& saving) { return seconds(saving.time); }));
  table.add_column({"saving_pct", "Could Save", Unit::percent, "The same, as a share of the run."},
                   of_saving([](const Saving& saving) { return saving.pct; }));
  table.add_column({"saving_basis", "Basis", Unit::text, "Whether that saving is measured or estimated."},
                   of_saving([](const Saving& saving) {
                     return analysis::saving_basis_names[static_cast<std::size_t>(saving.basis)];
                   }));
  table.add_column({"evidence", "Evidence", Unit::text, "The figures behind it."}, &WordedFinding::evidence);
  table.add_column({"advice", "Try", Unit::text, "What to try."}, &WordedFinding::advice);
  table.add_column({"function", "Function", Unit::name, "The function that the evidence names."},
                   [&model](const WordedFinding& row) { return function_name(model, row.function); });
  table.add_column({"view", "View", Unit::text, "The view that shows its evidence."},
                   [](const WordedFinding& row) { return row.link.view; });
  table.add_column({"command", "Command", Unit::text, "The shell command that shows its evidence."},
                   [&model](const WordedFinding& row) {
                     return fmt::format("{}", fmt::join(report_command(model, row.link), " "));
                   });
  table.add_column({"address", "Address", Unit::text, "Where the HTML report shows its evidence."},
                   [](const WordedFinding& row) { return row.link.address; });
  return table;
}

}  // namespace ov::report
