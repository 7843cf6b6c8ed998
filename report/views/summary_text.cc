#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/excerpt/excerpt.h"
#include "report/findings/summary.h"
#include "report/strings.h"
#include "report/views/calls_tables.h"
#include "report/views/cells.h"
#include "report/views/text_views.h"

namespace ov::report {
namespace {

using analysis::duration_text;
using analysis::Model;

constexpr std::size_t widest_summary = 110;
constexpr std::ptrdiff_t most_summary_lines = 42;  // With its headline, a screen of 45.

std::string finding_title(const WordedFinding& worded) {
  const std::optional<analysis::Saving>& saving = worded.finding->saving;
  if (!saving) return worded.title;
  return fmt::format("{} (could save {}, {:.0f}% of the run; {})", worded.title, duration_text(saving->time),
                     saving->pct, analysis::saving_basis_names[static_cast<std::size_t>(saving->basis)]);
}

std::string efficiency_line(const analysis::Efficiency& efficiency) {
  if (!efficiency.parallel) return {};
  std::vector<std::string> factors;
  for (const auto& [name, factor] : {std::pair{"thread balance", efficiency.thread_balance},
                                     {"rank balance", efficiency.rank_balance},
                                     {"communication", efficiency.communication}}) {
    if (factor) factors.push_back(fmt::format("{} {:.2f}", name, *factor));
  }
  const std::string lowest = efficiency.parallel_at_least
                                 ? fmt::format(" (or as low as {:.2f})", *efficiency.parallel_at_least)
                                 : "";
  const std::string product = factors.size() > 1 ? fmt::format(" = {}", fmt::join(factors, " x ")) : "";
  return fmt::format("{:.2f}{}{}", *efficiency.parallel, product, lowest);
}

std::string events_line(const Model& model) {
  std::vector<std::string> parts;
  if (const auto rate = gigaflops(model)) parts.push_back(fmt::format("{:.2f} GFLOP/s", *rate));
  if (const auto ipc = instructions_per_cycle(model, metric_totals(model)))
    parts.push_back(fmt::format("IPC {:.2f}", *ipc));
  for (const analysis::MetricTotal& event : model.events()) {
    if (event.role == profile::EventRole::flops && gigaflops(model)) continue;
    parts.push_back(
        fmt::format("{} {}", event.name, event.total ? with_commas(*event.total) : "not counted"));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string quality_line(const Model& model) {
  const analysis::Quality& quality = model.quality;
  std::string line = counted(quality.samples, "sample");
  if (!quality.engine.empty()) line += fmt::format(" by the {} engine", quality.engine);
  if (!model.excerpt) line += fmt::format(", {} lost", with_commas(quality.lost_samples));
  if (quality.complete_stacks_pct) {
    // Rounded down, so that 100% means all.
    line += fmt::format(", {:.1f}% complete stacks", std::floor(*quality.complete_stacks_pct * 10) / 10);
  }
  if (quality.unattributed_pct.value_or(0) >= 0.5) {
    line += fmt::format(", {:.1f}% of the time unattributed in the kernel", *quality.unattributed_pct);
  }
  if (!quality.unsampled_ranks.empty())
    line += fmt::format("; {} left out by --sample-ranks", counted(quality.unsampled_ranks.size(), "rank"));
  return line;
}

// Breaks it only where a shell allows, so that it can be pasted.
void write_command(Output& output, std::string_view lead, const std::vector<std::string>& parts,
                   std::size_t width) {
  std::string line = fmt::format("{}{}", lead, parts.front());
  for (const std::string& part : std::span(parts).subspan(1)) {
    if (display_width(line) + display_width(part) + 3 > width) {
      output.print("{} \\\n", line);
      line = " ";
    }
    line += ' ' + part;
  }
  output.print("{}\n", line);
}

void write_next_steps(Output& output, const Model& model, std::size_t width) {
  const bool blocked =
      model.verdict.bound == analysis::Bound::io || model.verdict.bound == analysis::Bound::sleep;
  const bool needs_clock = blocked && model.clock != analysis::Clock::wall;
  write_command(output, "More        ",
                report_command(model, needs_clock ? Words{"--view", "tree", "--clock", "wall"}
                                                  : Words{"--view", "functions"}),
                width);
  write_command(output, "HTML        ", report_command(model, Words{"--format", "html", "-o", "report.html"}),
                width);
}

// Findings past the first `explained` have only their titles.
void write_verdict(Output& output, const Model& model, std::size_t explained, const TextOptions& options) {
  const std::size_t width = std::min(options.width, widest_summary);
  write_paragraph(output, "", verdict_text(model), width);
  const std::vector<WordedFinding> findings = word_findings(model);
  for (std::size_t i = 0; i < findings.size(); ++i) {
    const WordedFinding& finding = findings[i];
    output.write(i == 0 ? "\n" : "");
    write_paragraph(output, fmt::format("{}. ", i + 1), finding_title(finding), width);
    if (i >= explained) continue;
    write_paragraph(output, "   ", finding.evidence + ' ' + finding.advice, width);
    if (finding.link.view != "summary")
      write_command(output, "   See ", report_command(model, finding.link), options.width);
  }
  if (explained < findings.size())
    write_command(output, "   See ", report_command(model, Words{"--view", "findings"}), options.width);
}

void write_summary_figures(Output& output, const Model& model, Table hottest, const TextOptions& options) {
  const std::size_t width = std::min(options.width, widest_summary);
  if (!hottest.rows.empty()) {
    hottest.title.clear();
    hottest.notes.clear();
    write_text(output, hottest, width, false);
    output.write("\n");
  }

  analysis::CategoryTimes times;
  for (const analysis::CategoryTotal& category : model.categories) times.push_back(category.time);
  constexpr std::size_t lead_and_wrapping = 22;
  write_paragraph(output, "Hot path    ",
                  hot_path_text(model, 2 * analysis::excess(width, lead_and_wrapping)), width);
  write_paragraph(output, "Time        ", cell_text(category_shares(model, times), Unit::shares), width);
  if (model.run.workers > 1)
    write_paragraph(output, "Efficiency  ", efficiency_line(model.efficiency), width);
  write_paragraph(output, "Events      ", events_line(model), width);
  write_paragraph(output, "Quality     ", quality_line(model), width);
  write_next_steps(output, model, options.width);
}

}  // namespace

std::string headline(const Model& model) {
  const analysis::Run& run = model.run;
  std::string line = fmt::format("{}: {}, ", run.program.empty() ? run.name : base_name(run.program.front()),
                                 model.excerpt ? "only " + excerpt_text(model) : duration_text(run.wall));
  if (run.processes == 0) {
    line += "no process sampled";
  } else {
    line += run.ranks > 0 ? counted(run.ranks, "rank") : counted(run.processes, "process", "processes");
    line += ", " + counted(run.threads, "thread");
    if (run.workers != run.threads && run.workers > 0)
      line += fmt::format(" ({})", counted(run.workers, "worker"));
    line +=
        " on " + (model.hosts.size() == 1 ? model.hosts.front().name : counted(model.hosts.size(), "host"));
  }
  if (run.manifest.exit_status.value_or(0) != 0)
    line += fmt::format(", exit status {}", *run.manifest.exit_status);
  if (const std::uint32_t process = model.memory.ended_at_limit; process != analysis::none) {
    const bool is_killed = model.memory.processes[process].ending == analysis::MemoryEnding::killed;
    line += is_killed ? ", out of memory" : ", at its memory limit";
  }
  if (model.level != analysis::Level::cluster) line += fmt::format("; at {} level", name_of(model.level));
  if (model.clock == analysis::Clock::wall) line += "; blocked time counts";
  return line;
}

void write_findings_text(Output& output, const Model& model, std::span<const Table>,
                         const TextOptions& options) {
  write_verdict(output, model, SIZE_MAX, options);
}

void write_summary_text(Output& output, const Model& model, std::span<const Table> tables,
                        const TextOptions& options) {
  // The last findings give up their explanations until it fits. The first always keeps its own.
  for (std::size_t explained = model.verdict.findings.size();; --explained) {
    const std::string text = write_to_string([&](Output& draft) {
      write_verdict(draft, model, explained, options);
      draft.write("\n");
      write_summary_figures(draft, model, tables.front(), options);
    });
    if (explained <= 1 || std::ranges::count(text, '\n') <= most_summary_lines) return output.write(text);
  }
}

}  // namespace ov::report
