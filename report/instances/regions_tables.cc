#include <fmt/format.h>

#include "report/instances/instance_columns.h"
#include "report/instances/tables.h"
#include "report/strings.h"

namespace ov::report {

using analysis::Model;

Value rank_of_process(const Model& model, std::uint32_t process) {
  const std::uint32_t under = model.processes[process].under;
  return model.processes[under != analysis::none ? under : process].rank;
}

std::string work_text(const std::vector<analysis::InstanceFunction>& functions) {
  constexpr std::size_t most_named = 3;
  Words parts;
  for (const analysis::InstanceFunction& function :
       std::span(functions).first(std::min(functions.size(), most_named)))
    parts.push_back(fmt::format("{} {:.0f}%", without_parameters(function.name), function.pct));
  return parts.empty() ? "no samples" : fmt::format("{}", fmt::join(parts, ", "));
}

Objects work_objects(const Model& model, const std::vector<analysis::InstanceFunction>& functions) {
  Objects objects;
  for (const analysis::InstanceFunction& function : functions) {
    objects.push_back({{"name", function.name},
                       {"caller", known_text(function.caller)},
                       {"file", file_path(model, function.location.file)},
                       {"line", line_number(function.location.line)},
                       {"time_s", seconds(function.time)},
                       {"pct", function.pct}});
  }
  return objects;
}

TableOf<const analysis::NamedRegion*> named_regions_table(const Model& model) {
  using Region = const analysis::NamedRegion*;
  TableOf<Region> table("regions", "Named regions");
  for (const analysis::NamedRegion& region : model.named_regions.all) table.add_row(&region);
  const bool has_spread =
      std::ranges::any_of(model.named_regions.all, [](const auto& each) { return each.processes > 1; });
  const Show spread = has_spread ? Show::if_room : Show::on_request;
  const auto mean_in_process = [](Region region) { return region->total / region->processes; };

  table.add_column({"name", "Region", Unit::name, "The name that the program gave it.", Show::always},
                   &analysis::NamedRegion::name);
  table.add_column(
      {"calls", "Calls", Unit::count, "How often it was begun, over all threads and ranks.", Show::always},
      &analysis::NamedRegion::calls);
  table.add_column({"total_s", "Total", Unit::seconds,
                    "Its wall time, summed over the threads and ranks that began it.", Show::always},
                   [](Region region) { return seconds(region->total); });
  add_duration_columns(table, "min", "Min", "Its shortest instance.", Show::label_if_room,
                       &analysis::NamedRegion::least);
  add_duration_columns(table, "mean", "Mean", "Its mean instance.", Show::label,
                       &analysis::NamedRegion::mean);
  add_duration_columns(table, "max", "Max", "Its longest instance.", Show::label,
                       &analysis::NamedRegion::most);
  table.add_column({"imbalance_pct", "Imbalance", Unit::percent,
                    "The share of the slowest rank's total that is beyond the mean rank's.", spread},
                   [=](Region region) {
                     return analysis::percent(
                         std::max(0.0, region->most_in_process - mean_in_process(region)),
                         region->most_in_process);
                   });
  table.add_column({"rank_max_s", "Most", Unit::seconds, "The largest total of a rank.", spread},
                   [](Region region) { return seconds(region->most_in_process); });
  table.add_column({"max_rank", "On Rank", Unit::id, "The rank with the largest total.", spread},
                   [&model](Region region) { return rank_of_process(model, region->most_process); });
  table.add_column(
      {"rank_min_s", "Least", Unit::seconds, "The smallest total of a rank that has it.", spread},
      [](Region region) { return seconds(region->least_in_process); });
  table.add_column({"min_rank", "On Rank", Unit::id, "The rank with the smallest total.", spread},
                   [&model](Region region) { return rank_of_process(model, region->least_process); });
  table.add_column({"rank_mean_s", "Mean of Ranks", Unit::seconds,
                    "The mean total of the ranks that have it.", Show::on_request},
                   [=](Region region) { return seconds(mean_in_process(region)); });
  table.add_column(
      {"processes", "Processes", Unit::count, "The ranks, or other processes, that have it.", spread},
      &analysis::NamedRegion::processes);
  table.add_column({"ill_matched", "Ill-matched", Unit::count, "Its begins and ends that did not match.",
                    Show::on_request},
                   &analysis::NamedRegion::ill_matched);
  table.add_column({"slowest", "Slowest", Unit::text, "Its slowest instances.", Show::on_request},
                   [&model](Region region) {
                     Objects slowest;
                     for (const analysis::Instance& instance : region->slowest) {
                       slowest.push_back({{"index", instance.index},
                                          {"rank", rank_of_process(model, instance.process)},
                                          {"time_s", seconds(instance.time)},
                                          {"start_s", seconds(instance.start)},
                                          {"functions", work_objects(model, instance.functions)}});
                     }
                     return slowest;
                   });
  if (!model.named_regions.is_known) {
    table.notes.emplace_back("Unknown, since named regions are timed for a whole process and the whole run.");
  } else if (table.rows.empty()) {
    table.notes.emplace_back(
        "The program named no regions. Mark some with ovcollect_begin and ovcollect_end, or see --view "
        "steps.");
  }
  return table;
}

Table slowest_instances_table(const Model& model, std::size_t most_regions, std::size_t most_of_region) {
  using Entry = std::pair<const analysis::NamedRegion*, const analysis::Instance*>;
  TableOf<Entry> table("slowest_instances", "Slowest instances");
  const std::span regions(model.named_regions.all);
  for (const analysis::NamedRegion& region : regions.first(std::min(regions.size(), most_regions))) {
    for (std::size_t i = 0; i < std::min(region.slowest.size(), most_of_region); ++i)
      table.add_row({&region, &region.slowest[i]});
  }
  table.add_column({"name", "Region", Unit::name, "The region that it is an instance of.", Show::always},
                   [](const Entry& entry) { return entry.first->name; });
  const auto instance = [](const Entry& entry) -> const analysis::Instance& { return *entry.second; };
  add_instance_columns(table, model, instance);
  add_work_columns(table, model, instance);
  return table;
}

}  // namespace ov::report
