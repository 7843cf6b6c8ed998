// What the tables of named regions and of steps share.
#pragma once

#include "analysis/model.h"
#include "report/views/cells.h"

namespace ov::report {

// Null for a process that is no rank.
Value rank_of_process(const analysis::Model& model, std::uint32_t process);
// "solve 80%, MPI_Wait 20%".
std::string work_text(const std::vector<analysis::InstanceFunction>& functions);
Objects work_objects(const analysis::Model& model, const std::vector<analysis::InstanceFunction>& functions);

// Scripts get KEY_s. People get microseconds, since these can be far under a millisecond. `get` gives those.
template <class Item>
void add_duration_columns(TableOf<Item>& table, const std::string& key, const std::string& title,
                          const std::string& help, Show show, auto get) {
  table.add_column({key + "_us", title, Unit::microseconds, help, show}, get);
  table.add_column({key + "_s", title, Unit::seconds, help, Show::on_request},
                   [get](const Item& item) { return seconds(std::invoke(get, item)); });
}

// `instance` gives a row's Instance.
template <class Item>
void add_instance_columns(TableOf<Item>& table, const analysis::Model& model, auto instance) {
  table.add_column({"index", "Index", Unit::id, "Its number, from 0.", Show::always},
                   [instance](const Item& row) { return instance(row).index; });
  table.add_column(
      {"rank", "Rank", Unit::id, "The rank that it ran on.",
       model.run.ranks > 0 ? Show::always : Show::on_request},
      [&model, instance](const Item& row) { return rank_of_process(model, instance(row).process); });
  table.add_column(
      {"pid", "Process", Unit::id, "The process that it ran in.", Show::on_request},
      [&model, instance](const Item& row) { return model.processes[instance(row).process].pid; });
  table.add_column({"start_s", "Start", Unit::seconds, "When it began, as --from counts time."},
                   [instance](const Item& row) { return seconds(instance(row).start); });
  add_duration_columns(table, "time", "Time", "Its wall time.", Show::label,
                       [instance](const Item& row) { return instance(row).time; });
}

template <class Item>
void add_work_columns(TableOf<Item>& table, const analysis::Model& model, auto instance) {
  table.add_column(
      {"what_ran", "What Ran", Unit::code, "The functions that were sampled in it.", Show::label},
      [instance](const Item& row) { return work_text(instance(row).functions); });
  table.add_column(
      {"functions", "Functions", Unit::text, "Those functions, with their times.", Show::on_request},
      [&model, instance](const Item& row) { return work_objects(model, instance(row).functions); });
}

}  // namespace ov::report
