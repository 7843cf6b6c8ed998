#include "report/strings.h"
#include "report/text.h"
#include "report/views/cells.h"
#include "report/views/text_views.h"

namespace ov::report {
namespace {

using analysis::Model;
using analysis::PhaseSummary;

struct HostPhase {
  const analysis::Host* host = nullptr;
  const analysis::TimingBlock* block = nullptr;
  const analysis::PhaseTime* phase = nullptr;
};

constexpr const char* block_help = "The part of the collector that the phase belongs to.";
constexpr const char* phase_help = "One step; a name in capitals contains the application's run.";

}  // namespace

Table host_timings_table(const Model& model) {
  TableOf<HostPhase> table("host_timings", "Phase timings by host");
  for (const analysis::Host& host : model.hosts) {
    for (const analysis::TimingBlock& block : host.timings) {
      for (const analysis::PhaseTime& phase : block.phases) table.add_row({&host, &block, &phase});
    }
  }
  table.add_column({"host", "Host", Unit::text, "Where it was measured.", Show::always},
                   [](const HostPhase& row) { return row.host->name; });
  table.add_column({"pid", "Process", Unit::id, "The collector, or the process whose block took longest."},
                   [](const HostPhase& row) { return row.block->pid; });
  table.add_column({"block", "Block", Unit::name, block_help, Show::always},
                   [](const HostPhase& row) { return row.block->name; });
  table.add_column({"name", "Phase", Unit::name, phase_help, Show::always},
                   [](const HostPhase& row) { return row.phase->phase; });
  table.add_column(
      {"time_us", "Time", Unit::microseconds, "That of the host's slowest process.", Show::always},
      [](const HostPhase& row) { return row.phase->time; });
  return table;
}

Table phase_timings_table(const Model& model) {
  TableOf<PhaseSummary> table("timings", "Phase timings over " + counted(model.hosts.size(), "host"));
  for (const PhaseSummary& summary : model.timings) table.add_row(summary);
  table.add_column({"block", "Block", Unit::name, block_help, Show::always}, &PhaseSummary::block);
  table.add_column({"name", "Phase", Unit::name, phase_help, Show::always}, &PhaseSummary::phase);
  table.add_column({"min_us", "Minimum", Unit::microseconds, "The quickest host's time."},
                   &PhaseSummary::min);
  table.add_column({"median_us", "Median", Unit::microseconds, "The median over hosts."},
                   &PhaseSummary::median);
  table.add_column({"max_us", "Maximum", Unit::microseconds, "The slowest host's time.", Show::always},
                   &PhaseSummary::max);
  table.add_column({"slowest_host", "Slowest Host", Unit::text, "The host with that time.", Show::always},
                   [&model](const PhaseSummary& summary) { return model.hosts[summary.slowest_host].name; });
  return table;
}

// These lines are never wrapped, because scripts written for lprof read them.
void write_timings_text(Output& output, const Model& model, std::span<const Table> tables,
                        const TextOptions& options) {
  for (const analysis::Host& host : model.hosts) {
    for (const analysis::TimingBlock& block : host.timings) {
      output.print("* [ovcollect] Info: Time spent in {} (us) (host {}, process {}):\n",
                   printable(block.name), printable(host.name), block.pid);
      for (const auto& [phase, time] : block.phases)
        output.print("* [ovcollect] Info: - {}: {}\n", printable(phase), time);
    }
    if (!host.timings.empty()) output.write("\n");
  }
  write_text(output, tables.front(), options.width);
}

}  // namespace ov::report
