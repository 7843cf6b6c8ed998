// The profiler's own timings, under the names that MAQAO lprof prints, so that its users' scripts read them.
#include <algorithm>
#include <utility>

#include "report/strings.h"
#include "report/text.h"
#include "report/views/cells.h"
#include "report/views/text_views.h"

namespace ov::report {
namespace {

using analysis::Model;
using profile::TimingId;

struct TimingName {
  TimingId id;
  std::string_view block;
  std::string_view phase;
};

// In the order in which they are shown.
constexpr std::array<TimingName, static_cast<std::size_t>(TimingId::count)> timing_names{{
    {TimingId::load_unwinder, "inherit_sampler", "load-unwinder"},
    {TimingId::read_modules, "inherit_sampler", "new-maps"},
    {TimingId::reach_collector, "inherit_sampler", "reach-collector"},
    {TimingId::start_sampling, "inherit_sampler", "start-sampling"},
    {TimingId::application, "inherit_sampler", "RUN"},
    {TimingId::stop_sampling, "inherit_sampler", "stop-sampling"},
    {TimingId::make_folder, "collect_process_samples", "out-process-mkdir"},
    {TimingId::monitor_process, "collect_process_samples", "SAMPLER"},
    {TimingId::write_checkpoints, "collect_process_samples", "write-checkpoints"},
    {TimingId::write_snapshot, "collect_process_samples", "copy-sampler-files"},
    {TimingId::read_topology, "collect_process", "collect topology"},
    {TimingId::write_topology, "collect_process", "write_collect_data"},
    {TimingId::monitor_job, "collect_process", "COLLECT_PROCESS_SAMPLES"},
    {TimingId::resolve_names, "lprof_collect_process", "write_calls_src_info"},
}};

struct HostPhase : TimingName {
  const analysis::Host* host = nullptr;
  std::uint32_t pid = 0;
  analysis::Micros time = 0;
};

struct PhaseSummary : analysis::TimingSummary {
  std::string_view block;
  std::string_view phase;
};

std::vector<HostPhase> phases_of(const analysis::Host& host) {
  std::vector<HostPhase> phases;
  for (const TimingName& name : timing_names) {
    for (const analysis::HostTimings* part : {&host.process_timings, &host.collector_timings}) {
      const auto found = std::ranges::find(part->slowest, name.id, &profile::Timing::id);
      if (found != part->slowest.end()) phases.push_back({name, &host, part->pid, found->time});
    }
  }
  return phases;
}

constexpr const char* block_help = "The part of the collector that the phase belongs to.";
constexpr const char* phase_help = "One step. A step in capitals includes the application's run.";

}  // namespace

Members timings_by_block(const analysis::Host& host) {
  const std::vector<HostPhase> all = phases_of(host);
  Members blocks, phases;
  for (std::size_t i = 0; i < all.size(); ++i) {
    phases.push_back({std::string(all[i].phase), all[i].time});
    if (i + 1 == all.size() || all[i + 1].block != all[i].block)
      blocks.push_back({std::string(all[i].block), std::exchange(phases, {})});
  }
  return blocks;
}

Table host_timings_table(const Model& model) {
  TableOf<HostPhase> table("host_timings", "Phase timings by host");
  for (const analysis::Host& host : model.hosts) {
    for (const HostPhase& phase : phases_of(host)) table.add_row(phase);
  }
  table.add_column({"host", "Host", Unit::text, "Where it was measured.", Show::always},
                   [](const HostPhase& row) { return row.host->name; });
  table.add_column({"pid", "Process", Unit::id, "The collector, or the process whose block took longest."},
                   &HostPhase::pid);
  table.add_column({"block", "Block", Unit::name, block_help, Show::always}, &HostPhase::block);
  table.add_column({"name", "Phase", Unit::name, phase_help, Show::always}, &HostPhase::phase);
  table.add_column(
      {"time_us", "Time", Unit::microseconds, "The time of the host's slowest process.", Show::always},
      &HostPhase::time);
  return table;
}

Table phase_timings_table(const Model& model) {
  // A collector that was killed left none.
  const auto timed = static_cast<std::size_t>(std::ranges::count_if(
      model.hosts, [](const analysis::Host& host) { return !phases_of(host).empty(); }));
  const std::size_t hosts = model.hosts.size() + model.quality.missing_hosts.size();
  TableOf<PhaseSummary> table(
      "timings", fmt::format("Phase timings over {}{}", timed < hosts ? fmt::format("{} of ", timed) : "",
                             counted(hosts, "host")));
  for (const TimingName& name : timing_names) {
    const auto found = std::ranges::find(model.timings, name.id, &analysis::TimingSummary::id);
    if (found != model.timings.end()) table.add_row({*found, name.block, name.phase});
  }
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
    std::string_view block;
    for (const HostPhase& phase : phases_of(host)) {
      if (std::exchange(block, phase.block) != phase.block) {
        output.print("* [ovcollect] Info: Time spent in {} (us) (host {}, process {}):\n", block,
                     printable(host.name), phase.pid);
      }
      output.print("* [ovcollect] Info: - {}: {}\n", phase.phase, phase.time);
    }
    if (!block.empty()) output.write("\n");
  }
  write_text(output, tables.front(), options.width);
}

}  // namespace ov::report
