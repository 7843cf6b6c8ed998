// Values that several tables take from the model in the same way.
#pragma once

#include <numeric>

#include "analysis/metrics/rates.h"
#include "report/table.h"

namespace ov::report {

inline Value seconds(std::optional<double> micros) {
  return micros ? Value(*micros / 1e6) : Value();
}

// Empty text is unknown.
inline Value known_text(const std::string& text) {
  return text.empty() ? Value() : Value(text);
}

// Line 0 is unknown.
inline Value line_number(std::uint32_t line) {
  return line == 0 ? Value() : Value(line);
}

// These are unknown for an index of `none`.
Value function_name(const analysis::Model& model, std::uint32_t function);
Value module_name(const analysis::Model& model, std::uint32_t module);
Value module_of_function(const analysis::Model& model, std::uint32_t function);
Value file_path(const analysis::Model& model, std::uint32_t file);

// "solver.c:42", or blank.
std::string short_location(const analysis::Model& model, std::uint32_t file, std::uint32_t line);

// The categories that have time, largest first, in percent.
Members category_shares(const analysis::Model& model, const analysis::CategoryTimes& times);

// `times` gives a row's CategoryTimes, or null.
template <class Item>
void add_category_columns(TableOf<Item>& table, const analysis::Model& model, auto times) {
  table.add_column({"categories", "Categories", Unit::shares, "How its time splits over the categories.",
                    Show::label_if_room},
                   [&model, times](const Item& item) {
                     return times(item) != nullptr ? Value(category_shares(model, *times(item))) : Absent{};
                   });
  for (std::size_t i = 0; i < model.categories.size(); ++i) {
    const std::string& name = model.categories[i].name;
    table.add_column({name, name, Unit::percent, "The share of its time in this category.", Show::on_request,
                      "categories_pct"},
                     [times, i](const Item& item) -> Value {
                       const analysis::CategoryTimes* all = times(item);
                       if (all == nullptr) return Absent{};
                       const double total = std::accumulate(all->begin(), all->end(), 0.0);
                       return total > 0 ? Value(analysis::percent((*all)[i], total)) : Value();
                     });
  }
}

Column gigaflops_column();
Column ipc_column();

// `source` gives a row's CodeFigures or Thread, or null.
template <class Item>
void add_rate_columns(TableOf<Item>& table, const analysis::Model& model, auto source) {
  if (has_role(model, profile::EventRole::flops)) {
    table.add_column(gigaflops_column(), [&model, source](const Item& item) {
      return source(item) != nullptr ? Value(gigaflops(model, *source(item))) : Absent{};
    });
  }
  if (has_role(model, profile::EventRole::instructions)) {
    table.add_column(ipc_column(), [&model, source](const Item& item) {
      return source(item) != nullptr ? Value(instructions_per_cycle(model, source(item)->amounts)) : Absent{};
    });
  }
}

// The column for Model::metrics[metric], which is no time. Nothing for a built-in one that was not measured.
std::optional<Column> metric_column(const analysis::Model& model, std::size_t metric);

// Adds a column for each metric beside time. `amount(item, metric)` gives a Value.
template <class Item>
void add_metric_columns(TableOf<Item>& table, const analysis::Model& model, auto amount) {
  for (std::size_t i = time_metrics; i < model.metrics.size(); ++i) {
    const std::optional<Column> column = metric_column(model, i);
    if (!column) continue;
    table.add_column(*column, [measured = model.metrics[i].total.has_value(), amount, i](const Item& item) {
      const Value value = amount(item, i);
      return measured || !value.known() ? value : Value();
    });
  }
}

}  // namespace ov::report
